#include "validate/cluster/candidate.h"

#include <algorithm>
#include <set>

#include "base/failure.h"
#include "base/text.h"
#include "kube/store/cluster_types.h"

namespace jobgate::fit {
namespace {

// A DeviceClass can serve such a request with no node that offers the resource.
bool IsServedByDeviceClass(const Context& cluster, std::string_view resource) {
  if (resource.starts_with("deviceclass.resource.kubernetes.io/")) return true;
  if (!IsExtended(resource)) return false;
  const std::string quoted = DumpJson(resource);
  return std::ranges::any_of(cluster.List(kDeviceClasses, {}).objects,
                             [&](const auto& stored) { return stored->text.find(quoted) != std::string::npos; });
}

}  // namespace

Candidate::Candidate(PlannedJob& at, const QueueConstraints& queue, const Pod& pod, const NodeIndex& index,
                     NodeState node_state, std::vector<Exclusion> exclusions)
    : pod_(&pod),
      index_(&index),
      node_state_(node_state),
      selected_(SelectNodes(at, queue, pod, index, node_state == NodeState::kNow)),
      exclusions_(std::move(exclusions)) {
  for (const auto& [resource, amount] : pod.requests) {
    if (amount > Quantity() && !IsServedByDeviceClass(at.cluster.context(), resource)) size_.Set(resource, amount);
  }
  size_.Set("pods", Quantity(1));
  ReadTolerations(at, queue);
}

void Candidate::ReadTolerations(PlannedJob& at, const QueueConstraints& queue) {
  tolerates_all_ = queue.unknown || (pod_->role->spec["runtimeClassName"] && !pod_->runtime_class.object);
  tolerations_.Add(pod_->role->spec["tolerations"]);
  tolerations_.Add(pod_->runtime_class.object["scheduling"]["tolerations"]);
  // With a nodeName the scheduler is not asked.
  if (!pod_->role->spec["nodeName"].text().empty()) tolerations_.AddKey("", "NoSchedule");
  // The admission plugin ExtendedResourceToleration does this. No API shows it, and managed clusters have it on.
  for (const auto& [resource, amount] : pod_->requests) {
    if (IsExtended(resource)) tolerations_.AddKey(resource, "NoSchedule");
  }
  for (const QueueConstraints::Choice& choice : queue.ChoicesOf(*pod_)) {
    for (const QueueConstraints::Flavor& flavor : choice) tolerations_.Add(flavor.tolerations);
  }
  const Field defaults =
      at.cluster.namespace_object()["metadata"]["annotations"]["scheduler.alpha.kubernetes.io/defaultTolerations"];
  if (!defaults) return;
  try {
    constexpr size_t kMostValues = 1000;
    namespace_tolerations_ = std::make_shared<const Tree>(ParseJson(defaults.text(), kMostValues), Derivation());
    tolerations_.Add(namespace_tolerations_->root());
  } catch (const Failure&) {
    tolerates_all_ = true;
  }
}

const Taint* Candidate::Untolerated(const NodeShape& shape) const {
  if (tolerates_all_) return nullptr;
  for (const Taint& taint : shape.taints) {
    if (!tolerations_.Tolerate(taint)) return &taint;
  }
  if (node_state_ == NodeState::kEver) return nullptr;
  for (const Taint& taint : shape.passing_taints) {
    if (!tolerations_.Tolerate(taint)) return &taint;
  }
  return nullptr;
}

Quantity Candidate::Room(const NodeShape& shape, std::string_view resource) const {
  if (shape.is_virtual) return Quantity(INT64_MAX);
  if (const auto devices = shape.devices.Find(resource); devices && node_state_ == NodeState::kEver) return *devices;
  if (const auto amount = shape.allocatable.Find(resource)) return *amount;
  // Every kubelet reports this, so only a node that was written by hand lacks it.
  return resource == "pods" ? Quantity(INT32_MAX) : Quantity();
}

int64_t Candidate::PodsBySize(const NodeShape& shape) const {
  int64_t pods = INT32_MAX;
  for (const auto& [resource, amount] : size_) {
    const Quantity room = Room(shape, resource);
    if (room < amount) return 0;
    pods = std::min(pods, SchedulerUnits(room, resource) / SchedulerUnits(amount, resource));
  }
  return pods;
}

int64_t Candidate::PodsPerNode(const NodeShape& shape) const {
  const int64_t pods = PodsBySize(shape);
  if (pods == 0 || Untolerated(shape) != nullptr) return 0;
  return exclusions_.empty() ? pods : 1;
}

NodeSet Candidate::UsableNodes() const {
  NodeSet nodes;
  for (const auto& [key, group] : index_->groups()) {
    if (PodsPerNode(*group.shape) > 0) nodes = nodes | group.nodes;
  }
  return nodes & selected_.nodes;
}

int64_t Candidate::CountNodes(int64_t enough) const {
  int64_t nodes = 0;
  for (const auto& [key, group] : index_->groups()) {
    if (nodes >= enough) break;
    if (PodsPerNode(*group.shape) > 0) nodes += group.nodes.CountCommon(selected_.nodes, enough);
  }
  return nodes;
}

int64_t Candidate::CountPods(int64_t enough) const {
  int64_t pods = 0;
  for (const auto& [key, group] : index_->groups()) {
    if (pods >= enough) break;
    if (const int64_t each = PodsPerNode(*group.shape); each > 0)
      pods += each * group.nodes.CountCommon(selected_.nodes, enough);
  }
  return pods;
}

Obstacle Candidate::Explain() const {
  if (selected_.obstacle) return *selected_.obstacle;
  std::vector<const NodeIndex::Group*> open;
  std::vector<const NodeIndex::Group*> tainted;
  std::vector<const NodeIndex::Group*> large_enough;
  for (const auto& [key, group] : index_->groups()) {
    if (group.nodes.CountCommon(selected_.nodes, 1) == 0) continue;
    (Untolerated(*group.shape) == nullptr ? open : tainted).push_back(&group);
    if (PodsBySize(*group.shape) > 0) large_enough.push_back(&group);
  }
  if (!large_enough.empty()) return ExplainTaints(large_enough, large_enough.size() < open.size() + tainted.size());
  // A toleration would not help, so the tainted nodes count too.
  open.insert(open.end(), tainted.begin(), tainted.end());
  return ExplainSize(std::move(open));
}

Obstacle Candidate::ExplainTaints(const std::vector<const NodeIndex::Group*>& groups, bool others_are_small) const {
  std::set<std::string> taints;
  int64_t nodes = 0;
  for (const NodeIndex::Group* group : groups) {
    if (const Taint* taint = Untolerated(*group->shape)) taints.insert(taint->str());
    nodes += group->nodes.CountCommon(selected_.nodes);
  }
  return {pod_->role->spec["tolerations"],
          fmt::format("{} does not tolerate the taint{} {} of the {} that {}", pod_->Subject(),
                      taints.size() > 1 ? "s" : "", SomeOf({taints.begin(), taints.end()}), Count(nodes, "node"),
                      others_are_small ? "would be large enough" : "it selects"),
          "add a toleration, if those nodes are meant for this job"};
}

Obstacle Candidate::ExplainSize(std::vector<const NodeIndex::Group*> groups) const {
  // Devices first: those are what a job is placed by.
  std::vector<std::pair<std::string_view, Quantity>> needs(size_.begin(), size_.end());
  std::stable_partition(needs.begin(), needs.end(), [](const auto& need) { return IsExtended(need.first); });
  std::vector<std::string> met;
  for (const auto& [key, needed] : needs) {
    const std::string_view resource = key;
    const Quantity amount = needed;
    Quantity largest;
    for (const NodeIndex::Group* group : groups) largest = std::max(largest, Room(*group->shape, resource));
    if (largest >= amount) {
      if (std::erase_if(groups, [&](const auto* group) { return Room(*group->shape, resource) < amount; }) > 0) {
        met.push_back(Measure(amount, resource));
      }
      continue;
    }
    const std::string needs_it = fmt::format("{} needs {}", pod_->Subject(), Measure(amount, resource));
    const std::string with = met.empty() ? "" : " with " + SomeOf(met);
    if (largest > Quantity()) {
      return {pod_->FieldOf(resource),
              fmt::format("{}, and the largest node{} that it may use has {}", needs_it, with, largest.str()),
              fmt::format("ask for {} or less in each pod", Measure(largest, resource))};
    }
    std::set<std::string_view> offered;
    for (const NodeIndex::Group* group : groups) {
      for (const auto& [name, room] : group->shape->allocatable) {
        if (room > Quantity()) offered.insert(name);
      }
    }
    const std::vector<std::string_view> names(offered.begin(), offered.end());
    return {pod_->FieldOf(resource), fmt::format("{}, and no node{} that it may use has any", needs_it, with),
            SuggestClosest(resource, names, "select nodes that have it, or leave it out")};
  }
  return {pod_->role->spec, fmt::format("no node takes {}", pod_->Subject()), "tell the platform team"};
}

}  // namespace jobgate::fit
