#include "queues/kueue/domains.h"

#include <algorithm>

#include "base/text.h"
#include "job/plan/node_selection.h"
#include "kube/claims.h"
#include "queues/kueue/domain_tally.h"

namespace jobgate::kueue {
namespace {

// Tries one pod set on the nodes of one flavor.
class DomainTrial {
 public:
  DomainTrial(const Route& route, const DomainNodes& all, const PodSet& set, const Flavor& flavor)
      : route_(route), all_(all), set_(set), flavor_(flavor), nodes_(all.index.all()), size_(SizeOf(set)) {
    tolerations_.Add(set.pod.role->spec["tolerations"]);
    tolerations_.Add(flavor.spec["tolerations"]);
  }

  const NodeSet& nodes() const { return nodes_; }

  // `beside` are the other pod sets that can get no other flavor.
  std::optional<DomainMisfit> Run(const std::vector<const PodSet*>& beside) {
    if (std::optional<DomainMisfit> misfit = KeepNodesOfTopology()) return misfit;
    // A leader goes where its workers do, and is counted with them.
    const PodSet* partner = FindPartner();
    if (partner != nullptr && partner->count >= set_.count &&
        (partner->count > set_.count || partner->topology.required.text() != set_.topology.required.text())) {
      return std::nullopt;
    }
    const NodeSet selected = leaves_are_nodes() ? SelectedNodes() : nodes_;
    if (selected.empty()) {
      return Misfit(set_.pod.role->spec[set_.pod.role->spec["nodeSelector"] ? "nodeSelector" : "affinity"],
                    fmt::format("no node of flavor {} passes the selector and the node affinity of {}", flavor_.name,
                                set_.pod.Subject()),
                    "select nodes of that flavor, or use another queue");
    }
    if (std::optional<DomainMisfit> misfit = TryAlone(selected, partner)) return misfit;
    return TryBeside(beside);
  }

 private:
  bool leaves_are_nodes() const { return flavor_.levels.back() == kHostnameLabel; }

  DomainMisfit Misfit(const Field& field, std::string message, std::string fix) const {
    return {field ? field : route_.label, std::move(message), std::move(fix), !set_.pod.size_varies, set_.count};
  }

  // Kueue does not count what a DeviceClass serves against a node.
  ResourceList SizeOf(const PodSet& set) const {
    ResourceList size;
    for (const auto& [resource, amount] : set.requests) {
      const bool is_served =
          IsExtended(resource) && DeviceClasses::Of(route_.at.cluster.context())->Serving(resource) != nullptr;
      if (amount > Quantity() && !is_served) size.Set(resource, amount);
    }
    size.Set("pods", Quantity(1));
    return size;
  }

  const PodSet* FindPartner() const {
    const auto found = std::ranges::find_if(route_.pod_sets, [this](const PodSet& other) {
      return &other != &set_ && set_.topology.group && other.topology.group.text() == set_.topology.group.text();
    });
    return found == route_.pod_sets.end() ? nullptr : &*found;
  }

  std::optional<DomainMisfit> KeepNodesOfTopology() {
    const char* fix = "use another queue, or tell the platform team";
    for (const auto [key, value] : flavor_.spec["nodeLabels"].members())
      nodes_ = nodes_ & all_.index.label(key).With(value.text());
    if (nodes_.empty()) {
      return Misfit(route_.label,
                    fmt::format("no node has the labels of flavor {}, and with a Topology Kueue makes no pod until one "
                                "does, so no autoscaler sees the job",
                                flavor_.name),
                    fix);
    }
    for (const std::string_view level : flavor_.levels) {
      nodes_ = nodes_ & all_.index.label(level).nodes;
      if (!nodes_.empty()) continue;
      return Misfit(set_.topology.field(),
                    fmt::format("Kueue uses only nodes that have each label of the Topology {}, and those of flavor {} "
                                "lack {}",
                                Show(flavor_.spec["topologyName"]), flavor_.name, level),
                    fix);
    }
    return std::nullopt;
  }

  NodeSet SelectedNodes() const {
    const Field spec = set_.pod.role->spec;
    NodeSet selected = nodes_;
    for (const auto [key, value] : spec["nodeSelector"].members())
      selected = selected & all_.index.label(key).With(value.text());
    const Field terms = NodeSelectorTerms(spec);
    return terms.size() == 0 ? selected : TermMatcher(all_.index).Select(terms, selected);
  }

  // No pod exists yet, so the tolerations that the API server would give one do not count.
  const Taint* FindUntolerated(const NodeShape& shape) const {
    const Taint* lasting = tolerations_.FindUntolerated(shape.taints);
    return lasting != nullptr || all_.at_its_best ? lasting : tolerations_.FindUntolerated(shape.passing_taints);
  }

  std::optional<DomainMisfit> TryAlone(const NodeSet& selected, const PodSet* leader) const {
    const TopologyRequest& request = set_.topology;
    const ResourceList leader_size = leader != nullptr ? SizeOf(*leader) : ResourceList();
    // Kueue looks for room for whole slices only.
    const int64_t slice = request.slices.empty() ? 1 : request.slices.front().size;
    const DomainTally::Need need{
        .size = size_,
        .count = set_.count - set_.count % slice,
        .required_level = request.required.text(),
        .slices = request.slices,
        .leader = leader != nullptr ? &leader_size : nullptr,
        .may_use = [this](const NodeShape& shape) { return FindUntolerated(shape) == nullptr; }};
    const int64_t room = DomainTally(all_, flavor_.levels, need).MostPods(selected);
    if (room >= need.count) return std::nullopt;
    if (std::optional<DomainMisfit> misfit = FindMisfitOfOnePod(selected)) return misfit;
    std::string rules;
    if (leader != nullptr) rules += " beside " + leader->pod.Subject();
    if (request.required) rules += fmt::format(" in one {}", request.required.text());
    for (const TopologyRequest::Slice& each : request.slices)
      rules += fmt::format("{} each {} in one {}", rules.empty() ? "," : ", and", each.size, each.level);
    const bool is_tied = request.required || !request.slices.empty();
    return Misfit(
        is_tied ? request.field() : set_.pod.role->count_field(),
        fmt::format("Kueue must place {} of {}{}, and the nodes of flavor {} hold {}", Count(set_.count, "pod"),
                    Shorten(set_.pod.role->name, 63), rules, flavor_.name,
                    room > 0  ? fmt::format("at most {}{}", room, is_tied ? " that way" : "")
                    : is_tied ? "none that way"
                              : "none"),
        is_tied ? "ask for a wider level or only prefer this one, or run fewer pods" : "run fewer or smaller pods");
  }

  std::optional<DomainMisfit> FindMisfitOfOnePod(const NodeSet& selected) const {
    std::vector<const NodeShape*> shapes;
    for (const auto& [key, group] : all_.index.groups()) {
      if (group.nodes.CountCommon(selected, 1) > 0) shapes.push_back(group.shape.get());
    }
    for (const auto& [key, amount] : size_) {
      const std::string_view resource = key;
      const auto room = [&](const NodeShape* shape) { return all_.Room(*shape, resource); };
      const Quantity largest = room(std::ranges::max(shapes, {}, room));
      if (largest >= amount) continue;
      DomainMisfit misfit =
          Misfit(set_.pod.FieldOf(resource),
                 fmt::format("{} needs {}, and the largest node of flavor {} has {}", set_.pod.Subject(),
                             Measure(amount, resource), flavor_.name, largest.str()),
                 "ask for less in each pod, or use another queue");
      // A device plugin may be down.
      misfit.is_certain = misfit.is_certain && all_.index.Allocatable(resource) > Quantity();
      return misfit;
    }
    const auto is_open = [this](const NodeShape* shape) { return FindUntolerated(*shape) == nullptr; };
    if (!leaves_are_nodes() || std::ranges::any_of(shapes, is_open)) return std::nullopt;
    return Misfit(
        set_.pod.role->spec[set_.pod.role->spec["tolerations"] ? "tolerations" : "containers"],
        fmt::format(
            "each node of flavor {0} has a taint, such as {2}, that neither the flavor nor the pods of {1} tolerate",
            flavor_.name, Shorten(set_.pod.role->name, 63), Printable(FindUntolerated(*shapes.front())->str())),
        "add the toleration to the pod template, since Kueue sees none that a pod gets later");
  }

  // Each pod that is as large takes the room of one of these, wherever it goes.
  std::optional<DomainMisfit> TryBeside(const std::vector<const PodSet*>& beside) const {
    DomainTally::Need need{.size = size_, .count = set_.count, .may_use = [](const NodeShape&) { return true; }};
    for (const PodSet* other : beside) {
      const auto is_as_large = [other](const auto& each) {
        return each.first == "pods" || other->requests[each.first] >= each.second;
      };
      if (std::ranges::all_of(size_, is_as_large)) need.count = SaturatingAdd(need.count, other->count);
    }
    if (need.count == set_.count) return std::nullopt;
    const int64_t room = DomainTally(all_, flavor_.levels, need).MostPods(nodes_);
    if (room >= need.count) return std::nullopt;
    return Misfit(set_.pod.role->count_field(),
                  fmt::format("Kueue must place {} as large as {}, and the nodes of flavor {} hold {}",
                              Count(need.count, "pod"), set_.pod.Subject(), flavor_.name, room),
                  "run fewer or smaller pods");
  }

  const Route& route_;
  const DomainNodes& all_;
  const PodSet& set_;
  const Flavor& flavor_;
  NodeSet nodes_;
  ResourceList size_;
  Tolerations tolerations_;
};

}  // namespace

DomainSearch::DomainSearch(const Route& route, const ResourceGroup& group, const DomainView& view) {
  if (std::ranges::none_of(group.flavors, &Flavor::has_topology) || route.pod_sets.size() > kMostPodSets) return;
  const std::shared_ptr<const NodeIndex> index = NodeIndex::Of(route.at.cluster.context());
  // A cluster with no nodes at all says nothing of those that it will get.
  if (!index->complete() || index->size() == 0) return;
  const DomainNodes all(*index, view);
  std::map<const PodSet*, Choice> choices;
  for (const PodSet& set : route.pod_sets) {
    if (set.DrawsOn(group)) choices[&set] = Suitable(route, set, group);
  }
  for (const auto& [set, flavors] : choices) {
    std::vector<const DomainMisfit*> misfits;
    for (const Flavor* flavor : flavors) {
      if (!route.PlacesByTopology(*set, *flavor) || flavor->nodes_come_later) continue;
      has_gaps_ = has_gaps_ || flavor->levels.empty();
      if (flavor->levels.empty()) continue;
      std::vector<const PodSet*> beside;
      for (const auto& [other, its_flavors] : choices) {
        if (other != set && its_flavors == Choice{flavor}) beside.push_back(other);
      }
      DomainTrial trial(route, all, *set, *flavor);
      if (std::optional<DomainMisfit> misfit = trial.Run(beside))
        misfits.push_back(&(misfits_[{set, flavor}] = *std::move(misfit)));
      tried_ = true;
      nodes_ |= trial.nodes();
    }
    if (everywhere_ || misfits.empty() || misfits.size() < flavors.size()) continue;
    DomainMisfit& sum = everywhere_.emplace(*misfits.front());
    sum.is_certain = std::ranges::all_of(misfits, &DomainMisfit::is_certain);
    if (misfits.size() > 1) sum.message += "; no other flavor holds them either";
  }
}

}  // namespace jobgate::kueue
