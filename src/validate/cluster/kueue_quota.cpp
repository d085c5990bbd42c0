#include "validate/cluster/kueue_quota.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "kube/store/cluster_types.h"

namespace jobgate::fit {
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
      const Json object = stored->Parse();
      const Tree tree(object);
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
      const Json object = stored->Parse();
      const Tree read(object);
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

}  // namespace

Field QuotaEntry(const Field& cluster_queue, std::string_view flavor, std::string_view resource) {
  for (const Field group : cluster_queue["spec"]["resourceGroups"].items()) {
    if (const Field entry = group["flavors"].find("name", flavor)["resources"].find("name", resource)) return entry;
  }
  return {};
}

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

bool CohortIsKnown(const Context& cluster, const Field& cluster_queue) {
  return ParentOf(cluster_queue).empty() || CohortsIn(cluster)->complete;
}

bool AnyQueueCovers(const Context& cluster, std::string_view resource) {
  return LoansIn(cluster)->resources.contains(resource);
}

}  // namespace jobgate::fit
