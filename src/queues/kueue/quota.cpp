// How much a ClusterQueue could ever give, and whether that is enough for a job.
#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "queues/kueue/route.h"

namespace jobgate::kueue {
namespace {

using FlavorResource = std::pair<std::string, std::string>;

struct QueueQuota {
  Quantity nominal;
  std::optional<Quantity> borrowing_limit;
  std::optional<Quantity> lending_limit;

  static QueueQuota Read(const Field& entry) {
    return {Quantity::Read(entry["nominalQuota"]).value_or(Quantity()), Quantity::Read(entry["borrowingLimit"]),
            Quantity::Read(entry["lendingLimit"])};
  }

  // `held` is its own quota and what its members lend it.
  Quantity Lent(const Quantity& held) const { return std::min(held, lending_limit.value_or(held)); }
  Quantity Most(const Quantity& held, const Quantity& of_parent) const {
    const Quantity most = held + Lent(held) * -1 + of_parent;
    return borrowing_limit ? std::min(most, held + *borrowing_limit) : most;
  }
};

// The parent of a Cohort, or the cohort of a ClusterQueue in either version.
std::string ParentOf(const Field& object) {
  const Field spec = object["spec"];
  return std::string(spec[spec["parentName"] ? "parentName" : spec["cohortName"] ? "cohortName" : "cohort"].text());
}

std::map<FlavorResource, QueueQuota> QuotasOf(const Field& object) {
  std::map<FlavorResource, QueueQuota> quotas;
  for (const Field group : object["spec"]["resourceGroups"].items()) {
    for (const Field flavor : group["flavors"].items()) {
      for (const Field entry : flavor["resources"].items()) {
        quotas.emplace(FlavorResource(flavor["name"].text(), entry["name"].text()), QueueQuota::Read(entry));
      }
    }
  }
  return quotas;
}

// What all ClusterQueues lend, added up by cohort.
struct QueueLoans : Digest {
  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* /*previous*/) {
    auto loans = std::make_shared<QueueLoans>();
    loans->complete = listing.complete;
    for (const auto& stored : listing.objects) {
      const Tree tree(stored->Read());
      std::map<FlavorResource, Quantity>& sums = loans->by_cohort[ParentOf(tree.root())];
      for (const auto& [key, quota] : QuotasOf(tree.root())) {
        sums[key] = sums[key] + quota.Lent(quota.nominal);
        loans->resources.insert(key.second);
      }
    }
    return loans;
  }

  bool complete = false;
  std::map<std::string, std::map<FlavorResource, Quantity>> by_cohort;
  std::set<std::string, std::less<>> resources;
};

// The Cohort objects. A cohort needs none, and then has no quota or parent of its own.
struct CohortTree : Digest {
  struct Cohort {
    std::string parent;
    std::vector<std::string> children;
    std::map<FlavorResource, QueueQuota> quotas;
  };

  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* /*previous*/) {
    auto tree = std::make_shared<CohortTree>();
    for (const auto& stored : listing.objects) {
      const Tree read(stored->Read());
      Cohort& cohort = tree->cohorts[stored->name];
      cohort.parent = ParentOf(read.root());
      cohort.quotas = QuotasOf(read.root());
      if (!cohort.parent.empty()) tree->cohorts[cohort.parent].children.push_back(stored->name);
    }
    tree->complete = listing.complete;
    return tree;
  }

  bool complete = false;
  std::map<std::string, Cohort> cohorts;
};

template <typename Map>
const typename Map::mapped_type& ValueOrEmpty(const Map& map, const typename Map::key_type& key) {
  static const typename Map::mapped_type kEmpty{};
  const auto found = map.find(key);
  return found == map.end() ? kEmpty : found->second;
}

// One resource of one flavor, through a tree of cohorts.
struct CohortSums {
  const QueueLoans& loans;
  const CohortTree& tree;
  FlavorResource key;

  const QueueQuota& QuotaOf(const std::string& name) const {
    return ValueOrEmpty(ValueOrEmpty(tree.cohorts, name).quotas, key);
  }

  Quantity Held(const std::string& name) const {
    Quantity held = QuotaOf(name).nominal + ValueOrEmpty(ValueOrEmpty(loans.by_cohort, name), key);
    for (const std::string& child : ValueOrEmpty(tree.cohorts, name).children)
      held = held + QuotaOf(child).Lent(Held(child));
    return held;
  }

  // Nothing if the parents form a cycle. Held is only called below a root, where there can be none.
  std::optional<Quantity> Most(const std::string& name, int depth = 0) const {
    constexpr int kDeepest = 32;
    const std::string& parent = ValueOrEmpty(tree.cohorts, name).parent;
    if (parent.empty()) return Held(name);
    const std::optional<Quantity> of_parent = depth < kDeepest ? Most(parent, depth + 1) : std::nullopt;
    return of_parent ? std::optional(QuotaOf(name).Most(Held(name), *of_parent)) : std::nullopt;
  }
};

std::shared_ptr<const QueueLoans> LoansIn(const Context& cluster) {
  return std::static_pointer_cast<const QueueLoans>(cluster.DigestOf(kClusterQueues, QueueLoans::Make));
}

std::shared_ptr<const CohortTree> CohortsIn(const Context& cluster) {
  return std::static_pointer_cast<const CohortTree>(cluster.DigestOf(kCohorts, CohortTree::Make));
}

// Returns a ClusterQueue's entry for one resource of one flavor, which is missing if it has none.
Field QuotaEntry(const Field& cluster_queue, std::string_view flavor, std::string_view resource) {
  for (const Field group : cluster_queue["spec"]["resourceGroups"].items()) {
    if (const Field entry = group["flavors"].find("name", flavor)["resources"].find("name", resource)) return entry;
  }
  return {};
}

// Returns the most of that resource and flavor that the ClusterQueue could ever use: its own quota, and all that it may
// borrow when the rest of its cohort is idle. It returns nothing if that cannot be told.
std::optional<Quantity> MostWithBorrowing(const Context& cluster, const Field& cluster_queue, std::string_view flavor,
                                          std::string_view resource) {
  const QueueQuota own = QueueQuota::Read(QuotaEntry(cluster_queue, flavor, resource));
  const std::string cohort = ParentOf(cluster_queue);
  if (cohort.empty()) return own.nominal;
  const auto loans = LoansIn(cluster);
  const auto tree = CohortsIn(cluster);
  std::optional<Quantity> of_cohort;
  if (loans->complete) of_cohort = CohortSums{*loans, *tree, FlavorResource(flavor, resource)}.Most(cohort);
  if (of_cohort) return own.Most(own.nominal, *of_cohort);
  return own.borrowing_limit ? std::optional(own.nominal + *own.borrowing_limit) : std::nullopt;
}

// Looks for a flavor of one resource group for each role, such that none is asked for more than it could ever give.
class Assignment {
 public:
  Assignment(const Route& route, const ResourceGroup& group) : route_(route), group_(group) {
    for (const Pod& pod : route.at.pods) {
      if (route.DrawsOn(pod, group)) roles_.push_back({&pod, Suitable(pod, group)});
    }
  }

  // It is also true if that cannot be told, or a role has no flavor at all, which another rule reports.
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
    // A Cohort object that is unknown could add to the quota.
    const bool known =
        ParentOf(route_.cluster_queue.object).empty() || CohortsIn(route_.at.cluster.context())->complete;
    out.AddExcess(route_.label && known && !demand->size_varies(), demand->Culprit(resource),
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
    const Field least = route_.at.job.root["metadata"]["annotations"][kMinParallelismAnnotation];
    return std::min(pod.role->replicas, Quantity::Read(least).value_or(Quantity(INT64_MAX)).units());
  }

  Quantity Each(const Pod& pod, std::string_view resource) const {
    return resource == "pods" ? Quantity(1) : route_.Requested(pod)[resource];
  }

  Demand DemandOf(std::string_view resource, const std::vector<const Pod*>& pods) const {
    Stage stage{.counts = std::vector<int64_t>(route_.at.job.roles.size())};
    for (const Pod* pod : pods) stage.counts[pod->index] = std::max<int64_t>(CountOf(*pod), 1);
    return {route_.at.pods, stage, [&](const Pod& pod) { return Each(pod, resource); }};
  }

  std::optional<Quantity> MostOf(const Flavor& flavor, std::string_view resource) {
    const auto [known, is_new] = most_.try_emplace({&flavor, resource});
    if (is_new)
      known->second =
          MostWithBorrowing(route_.at.cluster.context(), route_.cluster_queue.object, flavor.name, resource);
    return known->second;
  }

  // Returns the resource that the flavor is short of, which is empty if there is none.
  std::string_view FindShortage(const Flavor& flavor, const std::vector<const Pod*>& pods) {
    for (const std::string_view resource : group_.resources) {
      Quantity total;
      for (const Pod* pod : pods) total = total + Each(*pod, resource) * CountOf(*pod);
      // The cohort is looked at only for a job that has to borrow.
      const Field own = QuotaEntry(route_.cluster_queue.object, flavor.name, resource)["nominalQuota"];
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

  const Route& route_;
  const ResourceGroup& group_;
  std::vector<PodSet> roles_;
  std::map<const Flavor*, std::vector<const Pod*>> assigned_;
  std::map<std::pair<const Flavor*, std::string_view>, std::optional<Quantity>> most_;
  int tries_ = 0;
};

}  // namespace

void CheckSize(const Route& route, Findings& out) {
  for (const ResourceGroup& group : route.groups) {
    Assignment assignment(route, group);
    if (!assignment.Exists()) assignment.Explain(out);
  }
}

bool AnyQueueCovers(const Context& cluster, std::string_view resource) {
  return LoansIn(cluster)->resources.contains(resource);
}

}  // namespace jobgate::kueue
