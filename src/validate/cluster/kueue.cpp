#include "validate/cluster/kueue.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "job/totals.h"
#include "kube/selectors.h"
#include "kube/store/cluster_types.h"
#include "validate/cluster/kueue_quota.h"

namespace jobgate::fit {
namespace {

// Kueue sees the template without the operator's additions, and applies a LimitRange's defaults before it lets a limit
// stand in for a request.
ResourceList KueueRequests(const PlannedJob& at, const Pod& pod) {
  return PodRequests(*pod.role, {.defaults = &at.defaults, .defaults_before_limits = true, .overhead = &pod.overhead})
      .Bounded();
}

// Kueue compares only the labels that the flavor itself sets.
bool AffinityAllows(const Field& spec, const Field& labels) {
  const Field terms = NodeSelectorTerms(spec);
  for (const Field term : terms.items()) {
    bool passes = true;
    for (const Field requirement : term["matchExpressions"].items()) {
      const Field label = labels[requirement["key"].text()];
      passes = passes && (!label || Satisfies(label.text(), requirement));
    }
    if (passes) return true;
  }
  return terms.size() == 0;
}

struct FlavorMisfit {
  Field field;
  std::string reason;
};

std::optional<FlavorMisfit> FindFlavorMisfit(const Pod& pod, const KueueRoute::Flavor& flavor) {
  const Field spec = pod.role->spec;
  const Field of_flavor = flavor.found.object["spec"];
  for (const auto [key, value] : of_flavor["nodeLabels"].members()) {
    const Field own = spec["nodeSelector"][key];
    if (own && own.text() != value.text())
      return FlavorMisfit{own, fmt::format("{} has {}={}", flavor.name, key, value.text())};
  }
  if (!AffinityAllows(spec, of_flavor["nodeLabels"])) {
    return FlavorMisfit{spec["affinity"]["nodeAffinity"],
                        fmt::format("{} has labels that the node affinity rules out", flavor.name)};
  }
  if (of_flavor["nodeTaints"].size() == 0) return std::nullopt;
  Tolerations tolerations;
  tolerations.Add(spec["tolerations"]);
  tolerations.Add(of_flavor["tolerations"]);
  for (const Field item : of_flavor["nodeTaints"].items()) {
    const Taint taint = Taint::Read(item);
    if (taint.blocks() && !tolerations.Tolerate(taint)) {
      return FlavorMisfit{spec["tolerations"], fmt::format("{} has the taint {}", flavor.name, taint.str())};
    }
  }
  return std::nullopt;
}

bool IsStopped(const Field& queue) { return !Contains({"", "None"}, queue["spec"]["stopPolicy"].text()); }

}  // namespace

// Looks for a flavor of one resource group for each role, such that none is asked for more than it could ever give.
class KueueRoute::Assignment {
 public:
  Assignment(const KueueRoute& route, const Group& group) : route_(route), group_(group) {
    for (const Pod& pod : route.at_.pods) {
      if (route.DrawsOn(pod, group)) roles_.push_back({&pod, route.Suitable(pod, group)});
    }
  }

  // Also if that cannot be told, or a role has no flavor at all, which another rule reports.
  bool Exists() {
    return std::ranges::any_of(roles_, [](const PodSet& role) { return role.flavors.empty(); }) || Assign(0);
  }

  void Explain(Findings& out) {
    // The flavor that comes nearest to holding the largest role, and then all that could share it.
    const PodSet* hardest = &roles_.front();
    for (const PodSet& role : roles_) {
      if (std::ranges::none_of(role.flavors, [&](const Flavor* flavor) { return Holds(*flavor, {role.pod}); }))
        hardest = &role;
    }
    std::vector<std::string> limits;
    std::string_view resource;
    std::optional<Demand> demand;
    for (const Flavor* flavor : hardest->flavors) {
      std::vector<const Pod*> sharing;
      for (const PodSet& role : roles_) {
        if (std::ranges::count(role.flavors, flavor) > 0) sharing.push_back(role.pod);
      }
      const std::string_view short_of = FindShortage(*flavor, sharing);
      if (short_of.empty()) continue;
      if (!demand) demand = DemandOf(resource = short_of, sharing);
      limits.push_back(fmt::format("{} in flavor {}", Measure(MostOf(*flavor, short_of).value_or(Quantity()), short_of),
                                   flavor->name));
    }
    if (!demand) demand = DemandOf(resource = "pods", {hardest->pod});
    const bool known = CohortIsKnown(route_.at_.cluster.context(), route_.cluster_queue_.object);
    out.AddExcess(route_.label_ && known && !demand->size_varies(), demand->Culprit(resource),
                  fmt::format("the job needs {} ({}), and even with all that it may borrow {} gives at most {}",
                              Measure(demand->total(), resource), demand->Terms(), route_.QueueName(),
                              limits.empty() ? "less" : SomeOf(std::move(limits))),
                  "make the job smaller, or use a queue with more quota", std::string(resource), demand->total());
  }

 private:
  struct PodSet {
    const Pod* pod;
    Choice flavors;
  };

  // With partial admission, Kueue may start fewer pods.
  int64_t CountOf(const Pod& pod) const {
    const Field least = route_.at_.job.root["metadata"]["annotations"]["kueue.x-k8s.io/job-min-parallelism"];
    return std::min(pod.role->replicas, Quantity::Read(least).value_or(Quantity(INT64_MAX)).units());
  }

  Quantity Each(const Pod& pod, std::string_view resource) const {
    return resource == "pods" ? Quantity(1) : route_.Requested(pod)[resource];
  }

  Demand DemandOf(std::string_view resource, const std::vector<const Pod*>& pods) const {
    Stage stage{.counts = std::vector<int64_t>(route_.at_.job.roles.size())};
    for (const Pod* pod : pods) stage.counts[pod->index] = std::max<int64_t>(CountOf(*pod), 1);
    return {route_.at_.pods, stage, [&](const Pod& pod) { return Each(pod, resource); }};
  }

  std::optional<Quantity> MostOf(const Flavor& flavor, std::string_view resource) {
    const auto [known, is_new] = most_.try_emplace({&flavor, resource});
    if (is_new)
      known->second =
          MostWithBorrowing(route_.at_.cluster.context(), route_.cluster_queue_.object, flavor.name, resource);
    return known->second;
  }

  // Empty if there is none.
  std::string_view FindShortage(const Flavor& flavor, const std::vector<const Pod*>& pods) {
    for (const std::string_view resource : group_.resources) {
      Quantity total;
      for (const Pod* pod : pods) total = total + Each(*pod, resource) * CountOf(*pod);
      // The cohort is looked at only for a job that has to borrow.
      const Field own = QuotaEntry(route_.cluster_queue_.object, flavor.name, resource)["nominalQuota"];
      if (total > Quantity::Read(own).value_or(Quantity()) && total > MostOf(flavor, resource).value_or(total))
        return resource;
    }
    return {};
  }

  bool Holds(const Flavor& flavor, const std::vector<const Pod*>& pods) { return FindShortage(flavor, pods).empty(); }

  bool Assign(size_t next) {
    constexpr int kMostTries = 500;
    if (next == roles_.size() || ++tries_ > kMostTries) return true;
    return std::ranges::any_of(roles_[next].flavors, [&](const Flavor* flavor) {
      std::vector<const Pod*>& sharing = assigned_[flavor];
      sharing.push_back(roles_[next].pod);
      const bool done = Holds(*flavor, sharing) && Assign(next + 1);
      sharing.pop_back();
      return done;
    });
  }

  const KueueRoute& route_;
  const Group& group_;
  std::vector<PodSet> roles_;
  std::map<const Flavor*, std::vector<const Pod*>> assigned_;
  std::map<std::pair<const Flavor*, std::string_view>, std::optional<Quantity>> most_;
  int tries_ = 0;
};

KueueRoute::KueueRoute(PlannedJob& at) : at_(at), label_(at.job.labels[kKueueQueueLabel]) {
  if (label_ && label_.text().empty()) return;
  // Kueue holds a job by suspending it. Of another kind it may queue the children, and give those a flavor.
  if (at.job.suspend.nowhere()) {
    flavors_unknown_ = label_.exists();
    return;
  }
  local_queue_ = at.cluster.Local(kLocalQueues, label_ ? label_.text() : "default");
  if (local_queue_.object) {
    cluster_queue_ = at.cluster.ClusterWide(kClusterQueues, local_queue_.object["spec"]["clusterQueue"].text());
  }
  if (!cluster_queue_.object) {
    flavors_unknown_ = label_ || local_queue_.object;
    return;
  }
  ReadAdmissionChecks();
  ReadGroups();
  for (const Pod& pod : at.pods) requests_.push_back(KueueRequests(at, pod));
}

void KueueRoute::ReadAdmissionChecks() {
  const Field spec = cluster_queue_.object["spec"];
  const auto read = [this](std::string_view name) {
    const Found check = at_.cluster.ClusterWide(kAdmissionChecks, name);
    if (check.absent) lacking_.push_back("the AdmissionCheck " + Quote(name));
    if (!check.object) elsewhere_ = std::max(elsewhere_, Elsewhere::kMaybe);
    if (check.object["spec"]["controllerName"].text() == kMultiKueue) elsewhere_ = Elsewhere::kYes;
  };
  for (const Field name : spec["admissionChecks"].items()) read(name.text());
  for (const Field check : spec["admissionChecksStrategy"]["admissionChecks"].items()) read(check["name"].text());
}

void KueueRoute::ReadGroups() {
  for (const Field written : cluster_queue_.object["spec"]["resourceGroups"].items()) {
    Group& group = groups_.emplace_back();
    for (const Field resource : written["coveredResources"].items()) group.resources.push_back(resource.text());
    for (const Field entry : written["flavors"].items()) {
      const std::string_view name = entry["name"].text();
      const Found flavor = at_.cluster.ClusterWide(kResourceFlavors, name);
      if (flavor.absent) lacking_.push_back("the ResourceFlavor " + Quote(name));
      flavors_unknown_ = flavors_unknown_ || !flavor.object;
      group.flavors.push_back({name, flavor});
    }
  }
}

bool KueueRoute::DrawsOn(const Pod& pod, const Group& group) const {
  return std::ranges::any_of(group.resources, [&](std::string_view resource) {
    return resource == "pods" || Requested(pod)[resource] > Quantity();
  });
}

KueueRoute::Choice KueueRoute::Suitable(const Pod& pod, const Group& group) const {
  Choice choice;
  for (const Flavor& flavor : group.flavors) {
    if (!FindFlavorMisfit(pod, flavor)) choice.push_back(&flavor);
  }
  return choice;
}

QueueConstraints KueueRoute::Constraints() const {
  QueueConstraints constraints{.system = "Kueue", .queue = label_, .unknown = flavors_unknown_};
  for (const Pod& pod : at_.pods) {
    for (const Group& group : groups_) {
      if (!DrawsOn(pod, group)) continue;
      QueueConstraints::Choice& choice = constraints.choices[&pod].emplace_back();
      for (const Flavor* flavor : Suitable(pod, group)) {
        const Field spec = flavor->found.object["spec"];
        choice.push_back({flavor->name, spec["nodeLabels"], spec["tolerations"]});
      }
    }
  }
  return constraints;
}

std::string KueueRoute::QueueName() const { return "the ClusterQueue " + Quote(NameOf(cluster_queue_.object)); }

void KueueRoute::CheckQueues(Findings& out) const {
  if (local_queue_.absent && label_) {
    at_.cluster.ReportMissing(label_, "LocalQueue", kLocalQueues, true, "Kueue keeps the job suspended", out);
  }
  if (!local_queue_.object) return;
  const std::string local = "the LocalQueue " + Quote(NameOf(local_queue_.object));
  const std::string fix = "use another queue, or tell the platform team";
  const Field home = at_.cluster.namespace_object();
  const Field selector = cluster_queue_.object["spec"]["namespaceSelector"];
  if (cluster_queue_.absent) {
    out.Add(false, label_,
            fmt::format("{} leads to the ClusterQueue {}, which does not exist", local,
                        Show(local_queue_.object["spec"]["clusterQueue"])),
            fix);
  } else if (cluster_queue_.object && (!selector || (home && !Selects(selector, home["metadata"]["labels"])))) {
    out.Add(
        label_.exists(), label_,
        fmt::format("{} leads to {}, {} jobs from namespace {}", local, QueueName(),
                    selector ? "whose namespaceSelector takes no" : "which has no namespaceSelector and so takes no",
                    at_.job.namespace_name),
        fix);
  } else if (!lacking_.empty()) {
    out.Add(false, label_, fmt::format("{} admits nothing while it lacks {}", QueueName(), SomeOf(lacking_)), fix);
  } else if (IsStopped(local_queue_.object) || IsStopped(cluster_queue_.object)) {
    out.Add(false, label_,
            fmt::format("{} is stopped, and admits nothing until its stopPolicy is lifted",
                        IsStopped(local_queue_.object) ? local : QueueName()),
            "wait, or use another queue");
  }
}

void KueueRoute::CheckResources(Findings& out) const {
  if (!cluster_queue_.object) return;
  ResourceList reported;
  for (const Pod& pod : at_.pods) {
    for (const auto& [key, amount] : Requested(pod)) {
      const std::string_view resource = key;
      const auto covers = [resource](const Group& group) { return Contains(group.resources, resource); };
      if (amount == Quantity() || std::ranges::any_of(groups_, covers) || reported.Find(resource)) continue;
      reported.Set(resource, amount);
      // Kueue's configuration, which no API shows, is often told to ignore the rarer resources.
      const bool counted = resource == "cpu" || resource == "memory" || IsGpuResource(resource) ||
                           AnyQueueCovers(at_.cluster.context(), resource);
      out.Add(label_ && counted, pod.FieldOf(resource),
              fmt::format("{} requests {}, and {} has no quota for {}", pod.Subject(), Measure(amount, resource),
                          QueueName(), Shorten(resource, 100)),
              "use a queue that covers it, or ask the platform team to add it");
    }
  }
}

void KueueRoute::CheckFlavors(Findings& out) const {
  for (const Pod& pod : at_.pods) {
    for (const Group& group : groups_) {
      if (group.flavors.empty() || !DrawsOn(pod, group) || !Suitable(pod, group).empty()) continue;
      Field field;
      std::vector<std::string> reasons;
      for (const Flavor& flavor : group.flavors) {
        FlavorMisfit misfit = FindFlavorMisfit(pod, flavor).value_or(FlavorMisfit());
        if (reasons.empty()) field = misfit.field;
        reasons.push_back(std::move(misfit.reason));
      }
      out.Add(label_.exists(), field,
              fmt::format("no flavor of {} suits {}: {}", QueueName(), pod.Subject(), SomeOf(std::move(reasons))),
              "match one of those flavors, or use another queue");
    }
  }
}

void KueueRoute::CheckSize(Findings& out) const {
  for (const Group& group : groups_) {
    Assignment assignment(*this, group);
    if (!assignment.Exists()) assignment.Explain(out);
  }
}

}  // namespace jobgate::fit
