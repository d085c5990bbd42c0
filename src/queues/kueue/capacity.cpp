#include "queues/kueue/capacity.h"

#include <algorithm>
#include <map>
#include <set>

#include "queues/kueue/kueue.h"

namespace jobgate::kueue {
namespace {

using FlavorResource = std::pair<std::string, std::string>;

Quantity Remainder(const Quantity& whole, const Quantity& part) { return std::max(whole + part * -1, Quantity()); }

// Counts the quota and the use of one resource of one flavor in a queue or a cohort, with its members' loans.
struct Holding {
  Quantity held;
  Quantity used;

  Holding operator+(const Holding& other) const { return {held + other.held, used + other.used}; }
};

struct QueueQuota {
  Quantity nominal;
  std::optional<Quantity> borrowing_limit;
  std::optional<Quantity> lending_limit;

  static QueueQuota Read(const Field& entry) {
    return {Quantity::Read(entry["nominalQuota"]).value_or(Quantity()), Quantity::Read(entry["borrowingLimit"]),
            Quantity::Read(entry["lendingLimit"])};
  }

  // What it keeps for itself is used first, and its parent sees only the rest.
  Quantity Kept(const Holding& own) const { return Remainder(own.held, lending_limit.value_or(own.held)); }
  Holding Lent(const Holding& own) const { return {Remainder(own.held, Kept(own)), Remainder(own.used, Kept(own))}; }
  Quantity Free(const Holding& own, const Quantity& of_parent) const {
    const Quantity most = Remainder(Kept(own), own.used) + of_parent;
    return borrowing_limit ? std::min(most, Remainder(own.held + *borrowing_limit, own.used)) : most;
  }
};

// Returns the parent of a Cohort, or the cohort of a ClusterQueue in either version.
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

QueueQuota QuotaIn(const Field& cluster_queue, std::string_view flavor, std::string_view resource) {
  for (const Field group : cluster_queue["spec"]["resourceGroups"].items()) {
    if (const Field entry = group["flavors"].find("name", flavor)["resources"].find("name", resource))
      return QueueQuota::Read(entry);
  }
  return {};
}

Quantity UseIn(const Field& cluster_queue, std::string_view flavor, std::string_view resource, Load load) {
  if (load == Load::kIdle) return {};
  const Field entry = cluster_queue["status"]["flavorsReservation"].find("name", flavor)["resources"];
  return Quantity::Read(entry.find("name", resource)["total"]).value_or(Quantity());
}

std::optional<int64_t> CountReserving(const Field& cluster_queue) {
  if (!KnowsUse(cluster_queue)) return std::nullopt;
  return cluster_queue["status"]["reservingWorkloads"].integer().value_or(0);
}

std::optional<int64_t> SumIfKnown(std::optional<int64_t> left, std::optional<int64_t> right) {
  return left && right ? std::optional(SaturatingAdd(*left, *right)) : std::nullopt;
}

// Holds what all ClusterQueues lend, added up by cohort.
struct QueueLoans : Digest {
  struct Members {
    std::map<FlavorResource, Holding> lent;
    Sharers queues{.reserving = 0};
  };

  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* /*previous*/) {
    auto loans = std::make_shared<QueueLoans>();
    loans->complete = listing.complete;
    for (const auto& stored : listing.objects) {
      const Tree tree(stored->Read());
      Members& members = loans->by_cohort[ParentOf(tree.root())];
      members.queues.names.push_back(stored->name);
      members.queues.reserving = SumIfKnown(members.queues.reserving, CountReserving(tree.root()));
      for (const auto& [key, quota] : QuotasOf(tree.root())) {
        const Holding own{quota.nominal, UseIn(tree.root(), key.first, key.second, Load::kNow)};
        members.lent[key] = members.lent[key] + quota.Lent(own);
        loans->resources.insert(key.second);
      }
    }
    return loans;
  }

  bool complete = false;
  std::map<std::string, Members> by_cohort;
  std::set<std::string, std::less<>> resources;
};

template <typename Map>
const typename Map::mapped_type& ValueOrEmpty(const Map& map, const typename Map::key_type& key) {
  static const typename Map::mapped_type kEmpty{};
  const auto found = map.find(key);
  return found == map.end() ? kEmpty : found->second;
}

// Holds the Cohort objects. A cohort needs none, and then has no quota or parent of its own.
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

  const Cohort& operator[](const std::string& name) const { return ValueOrEmpty(cohorts, name); }

  // Returns nothing if the parents form a cycle. Below a root there can be none.
  std::optional<std::string> RootOf(std::string name) const {
    constexpr int kDeepest = 32;
    for (int depth = 0; depth <= kDeepest; ++depth) {
      if ((*this)[name].parent.empty()) return name;
      name = (*this)[name].parent;
    }
    return std::nullopt;
  }

  bool complete = false;
  std::map<std::string, Cohort> cohorts;
};

// Follows one resource of one flavor through a tree of cohorts that has a root.
struct CohortSums {
  const QueueLoans& loans;
  const CohortTree& tree;
  FlavorResource key;
  Load load;

  const QueueQuota& QuotaOf(const std::string& name) const { return ValueOrEmpty(tree[name].quotas, key); }

  Holding HoldingOf(const std::string& name) const {
    Holding sum = ValueOrEmpty(ValueOrEmpty(loans.by_cohort, name).lent, key) + Holding{QuotaOf(name).nominal};
    if (load == Load::kIdle) sum.used = Quantity();
    for (const std::string& child : tree[name].children) sum = sum + QuotaOf(child).Lent(HoldingOf(child));
    return sum;
  }

  Quantity Free(const std::string& name) const {
    const Holding own = HoldingOf(name);
    const std::string& parent = tree[name].parent;
    return parent.empty() ? Remainder(own.held, own.used) : QuotaOf(name).Free(own, Free(parent));
  }
};

std::shared_ptr<const QueueLoans> LoansIn(const Context& cluster) {
  return std::static_pointer_cast<const QueueLoans>(cluster.DigestOf(kClusterQueues, QueueLoans::Make));
}

std::shared_ptr<const CohortTree> CohortsIn(const Context& cluster) {
  return std::static_pointer_cast<const CohortTree>(cluster.DigestOf(kCohorts, CohortTree::Make));
}

void AddSharers(const QueueLoans& loans, const CohortTree& tree, const std::string& cohort, Sharers& all) {
  const Sharers& members = ValueOrEmpty(loans.by_cohort, cohort).queues;
  all.names.insert(all.names.end(), members.names.begin(), members.names.end());
  all.reserving = SumIfKnown(all.reserving, members.reserving);
  for (const std::string& child : tree[cohort].children) AddSharers(loans, tree, child, all);
}

}  // namespace

Quantity OwnQuota(const Field& cluster_queue, std::string_view flavor, std::string_view resource, Load load) {
  return Remainder(QuotaIn(cluster_queue, flavor, resource).nominal, UseIn(cluster_queue, flavor, resource, load));
}

std::optional<Quantity> QuotaWithBorrowing(const Context& cluster, const Field& cluster_queue, std::string_view flavor,
                                           std::string_view resource, Load load) {
  const std::string cohort = ParentOf(cluster_queue);
  if (cohort.empty()) return OwnQuota(cluster_queue, flavor, resource, load);
  const QueueQuota quota = QuotaIn(cluster_queue, flavor, resource);
  const Holding own{quota.nominal, UseIn(cluster_queue, flavor, resource, load)};
  const auto loans = LoansIn(cluster);
  const auto tree = CohortsIn(cluster);
  if (loans->complete && tree->RootOf(cohort))
    return quota.Free(own, CohortSums{*loans, *tree, FlavorResource(flavor, resource), load}.Free(cohort));
  if (!quota.borrowing_limit) return std::nullopt;
  return Remainder(own.held + *quota.borrowing_limit, own.used);
}

bool KnowsCohorts(const Context& cluster, const Field& cluster_queue) {
  return ParentOf(cluster_queue).empty() || CohortsIn(cluster)->complete;
}

bool KnowsAllLenders(const Context& cluster, const Field& cluster_queue) {
  return ParentOf(cluster_queue).empty() || LoansIn(cluster)->complete;
}

Sharers SharersOf(const Context& cluster, const Field& cluster_queue) {
  const std::string name(cluster_queue["metadata"]["name"].text());
  const std::string cohort = ParentOf(cluster_queue);
  if (cohort.empty()) return {{name}, CountReserving(cluster_queue)};
  const auto loans = LoansIn(cluster);
  const auto tree = CohortsIn(cluster);
  const std::optional<std::string> root = tree->RootOf(cohort);
  if (!loans->complete || !root) return {{name}};
  Sharers all{.reserving = 0};
  AddSharers(*loans, *tree, *root, all);
  return all;
}

bool AnyQueueCovers(const Context& cluster, std::string_view resource) {
  return LoansIn(cluster)->resources.contains(resource);
}

}  // namespace jobgate::kueue
