#include "job/plan/planned_job.h"

#include <algorithm>

#include "base/budget.h"
#include "base/text.h"
#include "kube/store/cluster_types.h"

namespace jobgate::fit {
namespace {

PodContainer AddedInitContainer(std::string_view name, const StartPlan& plan) {
  PodContainer container{.name = name, .runs_throughout = false};
  const auto known = std::ranges::find(plan.containers, name, &AddedContainer::name);
  if (known == plan.containers.end()) return container;
  for (const AddedContainer::Amount& amount : known->amounts) {
    container.requests.Set(amount.resource, Quantity::Parse(amount.request).value_or(Quantity()));
    container.limits.Set(amount.resource, Quantity::Parse(amount.limit).value_or(Quantity()));
  }
  return container;
}

Pod MakePod(const Role& role, PlannedJob& planned) {
  std::vector<PodContainer> added;
  for (const std::string& name : role.added.init_containers) added.push_back(AddedInitContainer(name, planned.plan));
  const std::string_view class_name = role.spec["runtimeClassName"].text();
  const Found runtime_class = class_name.empty() ? Found() : planned.cluster.ClusterWide(kRuntimeClasses, class_name);
  const ResourceList overhead(runtime_class.object["overhead"]["podFixed"]);
  Pod pod{PodResources(role, {.defaults = &planned.defaults, .added = added, .overhead = &overhead}), &role};
  pod.runtime_class = runtime_class;
  pod.priority_class = role.spec["priorityClassName"];
  if (pod.priority_class.text().empty() && planned.plan.priority_class)
    pod.priority_class = planned.plan.priority_class;
  pod.requests = pod.Requests().Bounded();
  pod.limits = pod.Limits();
  pod.size_varies = planned.cluster.LeftSomeOut(kLimitRanges);
  for (const auto& [resource, amount] : planned.defaults.contested) {
    for (const Container& container : role.containers) {
      pod.size_varies = pod.size_varies || !container.field["resources"]["limits"][resource];
    }
    for (const PodContainer& container : added) pod.size_varies = pod.size_varies || !container.limits.Find(resource);
  }
  return pod;
}

ContainerDefaults DefaultsOf(const std::vector<Field>& limit_ranges, const Context& cluster) {
  if (limit_ranges.empty()) return {};
  ContainerDefaults all;
  for (const Field& range : limit_ranges) all.Add(range);
  return {all.requests.Bounded(), all.limits.Bounded(), all.contested.Bounded(), KubernetesMinor(cluster)};
}

// A role must supply whatever part of the total the others cannot.
void RaiseCountsToTotal(const Workload& job, Stage& stage) {
  int64_t all = 0;
  for (const Role& role : job.roles) all = SaturatingAdd(all, std::max<int64_t>(role.replicas, 0));
  stage.total = std::clamp<int64_t>(stage.total, 0, all);
  stage.counts.resize(job.roles.size());
  for (size_t i = 0; i < job.roles.size(); ++i) {
    const int64_t replicas = std::max<int64_t>(job.roles[i].replicas, 0);
    stage.counts[i] = std::clamp<int64_t>(std::max(stage.counts[i], stage.total - (all - replicas)), 0, replicas);
  }
}

}  // namespace

std::string Pod::Subject() const {
  return fmt::format("{} {}", role->replicas == 1 ? "the" : "each", Shorten(role->name, 63));
}

Field Pod::FieldOf(std::string_view resource) const {
  Field largest = role->spec["resources"]["requests"][resource];
  if (largest) return largest;
  largest = role->spec;
  Quantity most;
  for (const PodContainer& container : containers) {
    if (container.written == nullptr || container.requests[resource] <= most) continue;
    most = container.requests[resource];
    const Field resources = container.written->field["resources"];
    largest = resources[resources["requests"][resource] ? "requests" : "limits"][resource];
    if (!largest) largest = resources;
  }
  return largest;
}

void SpendOnLookups(const std::vector<PodContainer>& containers, size_t resources) {
  constexpr size_t kBytesPerLookup = 8;
  Budget::Spend(containers.size() * resources * kBytesPerLookup);
}

PlannedJob::PlannedJob(const Kind& job_kind, const Workload& workload)
    : kind(job_kind),
      job(workload),
      cluster(*job.context, job.namespace_name),
      plan(kind.Plan(job)),
      limit_ranges(cluster.AllLocal(kLimitRanges)),
      defaults(DefaultsOf(limit_ranges, *job.context)) {
  // A snapshot may withhold an annotation, and what it puts there is no label.
  std::erase_if(plan.exclusive, [](const ExclusiveGroups& groups) { return groups.topology.text().starts_with("$("); });
  for (Stage& stage : plan.stages) RaiseCountsToTotal(job, stage);
  pods.reserve(job.roles.size());
  for (size_t i = 0; i < job.roles.size(); ++i) {
    if (job.roles[i].replicas <= 0 || job.roles[i].containers.empty()) continue;
    Pod& pod = pods.emplace_back(MakePod(job.roles[i], *this));
    pod.index = i;
    pod.needed = std::ranges::any_of(plan.stages, [i](const Stage& stage) { return stage.counts[i] > 0; });
  }
}

Demand::Demand(const std::vector<Pod>& pods, const Stage& stage, const std::function<Quantity(const Pod&)>& share)
    : pods_(&pods) {
  constexpr size_t kBytesPerPod = 12;
  Budget::Spend(pods.size() * kBytesPerPod);
  int64_t lacking = stage.total;
  std::vector<std::pair<const Pod*, Quantity>> shares;
  shares.reserve(pods.size());
  for (const Pod& pod : pods) {
    shares.emplace_back(&pod, share(pod));
    lacking -= std::min(lacking, stage.counts[pod.index]);
  }
  // The smallest pods make up what the stage lacks.
  if (lacking > 0) std::ranges::stable_sort(shares, {}, [](const auto& entry) { return entry.second; });
  for (const auto& [pod, each] : shares) {
    const int64_t more = std::min(lacking, pod->role->replicas - stage.counts[pod->index]);
    const int64_t count = stage.counts[pod->index] + more;
    lacking -= more;
    Add(*pod->role, count, each);
    size_varies_ = size_varies_ || (pod->size_varies && count > 0 && each > Quantity());
  }
}

Field Demand::Culprit(std::string_view resource) const {
  return RoleSum::Culprit(
      [&](const Role& role) { return std::ranges::find(*pods_, &role, &Pod::role)->FieldOf(resource); });
}

}  // namespace jobgate::fit
