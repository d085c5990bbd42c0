#include "queues/kueue/assignment.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace jobgate::kueue {
namespace {

class Assignment {
 public:
  Assignment(const Route& route, const ResourceGroup& group, Load load, const FlavorTest& may_use)
      : route_(route), group_(group), load_(load) {
    for (const PodSet& set : route.pod_sets) {
      if (!set.DrawsOn(group)) continue;
      Choice flavors = Suitable(route, set, group);
      if (may_use) std::erase_if(flavors, [&](const Flavor* flavor) { return !may_use(set, *flavor); });
      askers_.push_back({&set, std::move(flavors)});
    }
  }

  bool MayExist() {
    return std::ranges::any_of(askers_, [](const Asker& asker) { return asker.flavors.empty(); }) || Assign(0);
  }

  // Says whether an amount that cannot be told has been taken to be enough.
  bool has_assumed() const { return has_assumed_; }

  Shortage Explain() {
    // This finds the flavor that comes nearest to holding the largest role, and then all that could share it.
    const Asker* hardest = &askers_.front();
    for (const Asker& asker : askers_) {
      if (std::ranges::none_of(asker.flavors, [&](const Flavor* flavor) { return Holds(*flavor, {asker.set}); }))
        hardest = &asker;
    }
    Shortage shortage;
    std::vector<std::string> limits;
    std::optional<Demand> demand;
    for (const Flavor* flavor : hardest->flavors) {
      Sets sharing;
      for (const Asker& asker : askers_) {
        if (std::ranges::count(asker.flavors, flavor) > 0) sharing.push_back(asker.set);
      }
      const std::string_view scarce = FindScarce(*flavor, sharing);
      if (scarce.empty()) continue;
      Demand here = DemandOf(scarce, sharing);
      if (!demand || (scarce == shortage.resource && here.total() > demand->total())) {
        demand = std::move(here);
        shortage.resource = scarce;
      }
      shortage.flavors.push_back(flavor);
      shortage.is_certain = shortage.is_certain && !route_.MayRename(scarce);
      limits.push_back(
          fmt::format("{} in flavor {}", Measure(MostOf(*flavor, scarce).value_or(Quantity()), scarce), flavor->name));
    }
    if (!demand) demand = DemandOf(shortage.resource = "pods", {hardest->set});
    shortage.needed = demand->total();
    shortage.terms = demand->Terms();
    shortage.limits = limits.empty() ? "less" : SomeOf(std::move(limits));
    shortage.field = demand->Culprit(shortage.resource);
    shortage.is_certain = shortage.is_certain && !demand->size_varies() &&
                          KnowsCohorts(route_.at.cluster.context(), route_.cluster_queue.object);
    return shortage;
  }

 private:
  using Sets = std::vector<const PodSet*>;
  struct Asker {
    const PodSet* set;
    Choice flavors;
  };

  static Quantity Each(const PodSet& set, std::string_view resource) {
    return resource == "pods" ? Quantity(1) : set.requests[resource];
  }

  Demand DemandOf(std::string_view resource, const Sets& sets) const {
    Stage stage{.counts = std::vector<int64_t>(route_.at.job.roles.size())};
    for (const PodSet* set : sets) stage.counts[set->pod.index] = set->count;
    const std::vector<Pod>& pods = route_.at.pods;
    return {pods, stage, [&](const Pod& pod) { return Each(route_.pod_sets[&pod - pods.data()], resource); }};
  }

  std::optional<Quantity> MostOf(const Flavor& flavor, std::string_view resource) {
    const auto [known, is_new] = most_.try_emplace({&flavor, resource});
    if (is_new) {
      known->second =
          QuotaWithBorrowing(route_.at.cluster.context(), route_.cluster_queue.object, flavor.name, resource, load_);
    }
    return known->second;
  }

  // Returns the resource that the flavor is short of, which is empty if there is none. Devices are named first.
  std::string_view FindScarce(const Flavor& flavor, const Sets& sets) {
    std::string_view scarce;
    for (const std::string_view resource : group_.resources) {
      Quantity total;
      for (const PodSet* set : sets) total = total + Each(*set, resource) * set->count;
      // An idle cohort has borrowed nothing, so it is looked at only for a job that has to borrow.
      if (load_ == Load::kIdle && total <= OwnQuota(route_.cluster_queue.object, flavor.name, resource, load_))
        continue;
      const std::optional<Quantity> most = MostOf(flavor, resource);
      has_assumed_ =
          has_assumed_ || !most || !KnowsAllLenders(route_.at.cluster.context(), route_.cluster_queue.object);
      if (total <= most.value_or(total)) continue;
      if (IsExtended(resource)) return resource;
      if (scarce.empty()) scarce = resource;
    }
    return scarce;
  }

  bool Holds(const Flavor& flavor, const Sets& sets) { return FindScarce(flavor, sets).empty(); }

  bool Assign(size_t next) {
    constexpr int kMostTries = 500;
    if (next == askers_.size() || ++tries_ > kMostTries) return true;
    return std::ranges::any_of(askers_[next].flavors, [&](const Flavor* flavor) {
      Sets& sharing = assigned_[flavor];
      sharing.push_back(askers_[next].set);
      const bool done = Holds(*flavor, sharing) && Assign(next + 1);
      sharing.pop_back();
      return done;
    });
  }

  const Route& route_;
  const ResourceGroup& group_;
  Load load_;
  std::vector<Asker> askers_;
  std::map<const Flavor*, Sets> assigned_;
  std::map<std::pair<const Flavor*, std::string_view>, std::optional<Quantity>> most_;
  int tries_ = 0;
  bool has_assumed_ = false;
};

}  // namespace

std::optional<Shortage> FindShortage(const Route& route, const ResourceGroup& group, Load load,
                                     const FlavorTest& may_use) {
  Assignment assignment(route, group, load, may_use);
  if (assignment.MayExist()) return std::nullopt;
  return assignment.Explain();
}

bool SurelyFitsIdle(const Route& route, const ResourceGroup& group) {
  Assignment assignment(route, group, Load::kIdle, {});
  return assignment.MayExist() && !assignment.has_assumed();
}

}  // namespace jobgate::kueue
