// A JobSet's role is several Jobs, and a term may be about the pods of one Job only. The first Job stands for all.
#include <algorithm>

#include "base/text.h"
#include "validate/cluster/placement/placement.h"
#include "validate/cluster/placement/pod_terms.h"

namespace jobgate::fit {
namespace {

// Holds one role's pod with only those terms that are about its own Job.
class ChildJob {
 public:
  ChildJob(const Candidate& role, int64_t jobs, int64_t pods)
      : role_(role),
        at_(role.at),
        labels_(PodLabels::OfFirstJob(role.at, role.pod)),
        one_(role),
        jobs_(jobs),
        pods_(pods) {
    one_.ties.clear();
    one_.spreads.clear();
    one_.aversions.clear();
    one_.settled_room.reset();
  }

  std::optional<Obstacle> FindMisfit() {
    const std::vector<Field> attracting = AffinityTerms(one_.pod);
    if (SelectsOnlyItsJob(attracting)) {
      for (const Field& term : attracting) {
        const std::string_view topology = term["topologyKey"].text();
        one_.ties.push_back({.key = fmt::format("job {}", topology),
                             .field = term,
                             .reason = "the pod affinity",
                             .topology = topology});
      }
    }
    for (const Field& term : AntiAffinityTerms(one_.pod)) {
      if (TermSelects(at_, term, labels_, labels_) == true)
        KeepApart(one_, fmt::format("job apart {}", term["topologyKey"].text()), term);
    }
    for (const Field& constraint : SpreadConstraints(one_.pod)) {
      std::optional<Spread> spread = SelectsOnlyItsJob({&constraint, 1}) ? ReadSpread(one_, constraint) : std::nullopt;
      if (!spread) continue;
      spread->key = fmt::format("job spread {}", one_.spreads.size());
      one_.spreads.push_back(*std::move(spread));
    }
    if (const std::optional<GangMisfit> misfit = FindGangMisfit({&one_, 1}, {{&one_, pods_}})) {
      Obstacle obstacle = Describe(*misfit);
      obstacle.message = fmt::format("in one Job of {}, {}", Quote(one_.pod.role->name), obstacle.message);
      return obstacle;
    }
    return FindTooFewDomains();
  }

 private:
  // Says whether the pods that pass all these terms are just those of the first Job.
  bool SelectsOnlyItsJob(std::span<const Field> terms) const {
    const auto selects_other_role = [&](const Pod& other) {
      return &other != &one_.pod && AllTermsSelect(at_, terms, labels_, PodLabels::OfFirstJob(at_, other)) != false;
    };
    return std::ranges::any_of(terms, IsAboutOneJob) && AllTermsSelect(at_, terms, labels_, labels_) == true &&
           std::ranges::none_of(at_.pods, selects_other_role) && !SelectsABystander(one_, terms);
  }

  // Jobs may share a domain, but none may straddle two.
  std::optional<Obstacle> FindTooFewDomains() const {
    const auto binds_every_job = [](const Tie& tie) { return IsAboutEachJob(tie.field); };
    if (!one_.view.nodes.to_come().empty() || std::ranges::none_of(one_.ties, binds_every_job)) return std::nullopt;
    for (const Tie& tie : one_.ties) {
      int64_t room = 0;
      for (const auto& [value, nodes] : one_.view.nodes.label(tie.topology).by_value) {
        if (room < jobs_) room = SaturatingAdd(room, role_.CountPods(nodes) / pods_);
      }
      if (room >= jobs_) continue;
      return Obstacle{
          tie.field,
          fmt::format("the pod affinity keeps the {} of each Job of {} in one {}, and the nodes that they "
                      "may use would hold {} of the {} if empty",
                      Count(pods_, "pod"), Quote(one_.pod.role->name), Quote(tie.topology), room, Count(jobs_, "Job")),
          "run fewer or smaller Jobs, or name a wider topology"};
    }
    return std::nullopt;
  }

  const Candidate& role_;
  PlannedJob& at_;
  PodLabels labels_;
  Candidate one_;
  int64_t jobs_;
  int64_t pods_;  // Each Job has this many.
};

bool HasTermAboutOneJob(const Pod& pod) {
  return std::ranges::any_of(std::array{AffinityTerms, AntiAffinityTerms, SpreadConstraints},
                             [&](const auto terms_of) { return std::ranges::any_of(terms_of(pod), IsAboutOneJob); });
}

}  // namespace

void FilterByChildJobs(std::span<Candidate> candidates) {
  const PlannedJob& at = candidates.front().at;
  if (!HasChildJobs(at) || at.pods.size() > kMostComparedRoles || candidates.front().view.has_own_pods()) return;
  for (Candidate& candidate : candidates) {
    const size_t index = candidate.pod.index;
    if (candidate.misfit || candidate.is_scheduled_by_name() || !HasTermAboutOneJob(candidate.pod)) continue;
    if (index >= at.job.roles.size() || at.job.roles[index].name != candidate.pod.role->name) continue;
    const Role& role = at.job.roles[index];
    const int64_t jobs = std::max({role.wiring.groups, role.field["replicas"].integer().value_or(1), int64_t{1}});
    int64_t pods = 0;
    for (const Stage& stage : at.plan.stages) pods = std::max(pods, stage.counts[index] / jobs);
    if (pods < 2) continue;
    if (std::optional<Obstacle> obstacle = ChildJob(candidate, jobs, pods).FindMisfit())
      candidate.Reject(*std::move(obstacle));
  }
}

}  // namespace jobgate::fit
