#include "validate/cluster/pods.h"

#include <algorithm>

#include "base/budget.h"
#include "base/text.h"
#include "kube/store/cluster_types.h"

namespace jobgate::fit {
namespace {

// Each lookup is a search of a list. A step takes half the time that a byte of the Budget stands for.
size_t LookupCost(size_t lookups, size_t entries) { return lookups * (2 + entries / 2); }

Amounts PeakOf(const std::vector<PodContainer>& containers, Amounts PodContainer::*side) {
  Amounts running;
  Amounts starting;
  for (const PodContainer& container : containers) {
    const size_t own = (container.*side).size();
    const size_t all = own + running.size() + starting.size();
    Budget::Spend(LookupCost(container.runs_throughout ? own : all, all / 2));
    if (container.runs_throughout) {
      running.Add(container.*side);
      continue;
    }
    // An init container runs beside the sidecars above it.
    Amounts now = running;
    now.Add(container.*side);
    starting.Raise(now);
  }
  running.Raise(starting);
  return running;
}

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

std::vector<PodContainer> ContainersOf(const Role& role, const StartPlan& plan) {
  std::vector<PodContainer> containers;
  containers.reserve(role.containers.size() + role.added.init_containers.size());
  for (const Container& container : role.containers) {
    const Field resources = container.field["resources"];
    containers.push_back({&container, container.name, !container.init || container.is_sidecar(),
                          Amounts(resources["requests"]), Amounts(resources["limits"])});
  }
  // Init containers come first.
  auto after_init = containers.begin() + std::ranges::count(role.containers, true, &Container::init);
  for (const std::string& name : role.added.init_containers) {
    after_init = containers.insert(after_init, AddedInitContainer(name, plan)) + 1;
  }
  return containers;
}

Pod MakePod(const Role& role, PlannedJob& at) {
  Pod pod{.role = &role, .containers = ContainersOf(role, at.plan)};
  pod.size_varies = at.cluster.LeftSomeOut(kLimitRanges);
  const size_t defaults = at.defaults.requests.size() + at.defaults.limits.size();
  for (PodContainer& container : pod.containers) {
    const size_t entries = defaults + container.requests.size() + container.limits.size();
    Budget::Spend(LookupCost(entries, entries / 2) + defaults * sizeof(Amounts::Entry));
    container.requests.Fill(container.limits);
    for (const auto& [resource, amount] : at.defaults.contested) {
      pod.size_varies = pod.size_varies || !container.limits.Find(resource);
    }
    container.limits.Fill(at.defaults.limits);
    container.requests.Fill(at.defaults.requests);
  }
  if (const std::string_view name = role.spec["runtimeClassName"].text(); !name.empty()) {
    pod.runtime_class = at.cluster.ClusterWide(kRuntimeClasses, name);
  }
  pod.priority_class = role.spec["priorityClassName"];
  if (pod.priority_class.text().empty() && at.plan.priority_class) pod.priority_class = at.plan.priority_class;
  pod.overhead = Amounts(pod.runtime_class.object["overhead"]["podFixed"]);
  pod.requests = RequestsOf(role, pod.containers);
  pod.requests.Add(pod.overhead);
  pod.limits = LimitsOf(role, pod.containers);
  for (const auto& [resource, amount] : pod.overhead) {
    if (pod.limits[resource] > Quantity()) pod.limits.Set(resource, pod.limits[resource] + amount);
  }
  return pod;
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

Amounts RequestsOf(const Role& role, const std::vector<PodContainer>& containers) {
  Amounts requests = PeakOf(containers, &PodContainer::requests);
  const Field pod_level = role.spec["resources"];
  requests.Fill(Amounts(pod_level["limits"]));
  requests.Raise(Amounts(pod_level["requests"]));
  return requests;
}

Amounts LimitsOf(const Role& role, const std::vector<PodContainer>& containers) {
  Amounts limits(role.spec["resources"]["limits"]);
  limits.Fill(PeakOf(containers, &PodContainer::limits));
  return limits;
}

void SpendOnLookups(const std::vector<PodContainer>& containers, size_t resources) {
  size_t cost = 0;
  for (const PodContainer& container : containers) cost += LookupCost(resources, container.requests.size());
  Budget::Spend(cost);
}

ContainerDefaults::ContainerDefaults(const std::vector<Field>& limit_ranges) {
  const auto merge = [this](const Amounts& more, Amounts& all) {
    for (const auto& [resource, amount] : more) {
      if (all.Find(resource).value_or(amount) != amount) contested.Set(resource, amount);
    }
    all.Fill(more);
  };
  for (const Field& range : limit_ranges) {
    // The API server fills these in when it stores a LimitRange, and a file lacks them.
    const Field item = range["spec"]["limits"].find("type", "Container");
    Amounts default_limits(item["default"]);
    default_limits.Fill(Amounts(item["max"]));
    Amounts default_requests(item["defaultRequest"]);
    default_requests.Fill(default_limits);
    default_requests.Fill(Amounts(item["min"]));
    merge(default_limits, limits);
    merge(default_requests, requests);
  }
}

PlannedJob::PlannedJob(const Kind& job_kind, const Workload& workload)
    : kind(job_kind),
      job(workload),
      cluster(*job.context, job.namespace_name),
      plan(kind.Plan(job)),
      limit_ranges(cluster.AllLocal(kLimitRanges)),
      defaults(limit_ranges) {
  for (Stage& stage : plan.stages) RaiseCountsToTotal(job, stage);
  pods.reserve(job.roles.size());
  for (size_t i = 0; i < job.roles.size(); ++i) {
    if (job.roles[i].replicas <= 0 || job.roles[i].containers.empty()) continue;
    Pod& pod = pods.emplace_back(MakePod(job.roles[i], *this));
    pod.index = i;
    pod.needed = std::ranges::any_of(plan.stages, [i](const Stage& stage) { return stage.counts[i] > 0; });
  }
}

Demand::Demand(const std::vector<Pod>& pods, const Stage& stage, const Share& share) {
  Budget::Spend(pods.size() * sizeof(Term) / 4);
  int64_t lacking = stage.total;
  terms_.reserve(pods.size());
  for (const Pod& pod : pods) {
    terms_.push_back({&pod, stage.counts[pod.index], share(pod)});
    lacking -= std::min(lacking, stage.counts[pod.index]);
  }
  if (lacking > 0) std::ranges::stable_sort(terms_, {}, &Term::each);
  for (Term& term : terms_) {
    const int64_t more = std::min(lacking, term.pod->role->replicas - term.count);
    term.count += more;
    lacking -= more;
    total_ = total_ + term.each * term.count;
  }
  std::erase_if(terms_, [](const Term& term) { return term.count == 0 || term.each == Quantity(); });
}

bool Demand::size_varies() const {
  return std::ranges::any_of(terms_, [](const Term& term) { return term.pod->size_varies; });
}

std::string Demand::Terms() const {
  constexpr size_t kMostTerms = 6;
  std::vector<std::string> words;
  for (size_t i = 0; i < std::min(terms_.size(), kMostTerms); ++i) {
    const Term& term = terms_[i];
    words.push_back(fmt::format("{} {} \u00d7 {}", Shorten(term.pod->role->name, 63), term.count, term.each.str()));
  }
  if (terms_.size() > kMostTerms) words.push_back(fmt::format("{} more", terms_.size() - kMostTerms));
  return Join(words, " + ");
}

Field Demand::Culprit(std::string_view resource) const {
  const Term& largest = *std::ranges::max_element(terms_, {}, [](const Term& term) { return term.each * term.count; });
  return largest.count == 1 ? largest.pod->FieldOf(resource) : CountField(*largest.pod->role);
}

Field CountField(const Role& role) { return role.replicas_field.nowhere() ? role.field : role.replicas_field; }

}  // namespace jobgate::fit
