#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "diagnose/authorship.h"
#include "diagnose/manifest_causes.h"
#include "diagnose/node_groups.h"
#include "diagnose/unscheduled.h"
#include "engine/catalog.h"
#include "engine/judge.h"
#include "kube/claims.h"
#include "validate/cluster/nodes.h"
#include "validate/cluster/placement/pod_terms.h"

// Never or not now is decided by placing the pods on the cluster at its best, and then as it is.
namespace jobgate::stuck {
namespace {

using Counted = fit::Occupancy::Counted;

// An autoscaler that has a pool for a pod speaks of it within seconds.
constexpr std::chrono::minutes kTimeForAPool{15};
// Nothing shows whether the controller of a gate that is no queue's runs at all.
constexpr std::chrono::minutes kTimeForAGate{10};
constexpr std::string_view kNeverScheduled = "can never be scheduled on the nodes that there are: ";

Field FieldOfPodSpec(const JobPod& pod, std::string_view key) {
  return pod.role == nullptr ? Field() : pod.role->spec[key];
}

bool IsAdmittedByEveryQueue(const Evidence& evidence) {
  bool any = false;
  for (const JobFamily::Member& member : evidence.family.members()) {
    if (!member.is_made_by_queue()) continue;
    const Field admitted =
        member.object["status"]["conditions"].find("type", member.group_of->info().admitted_condition);
    if (admitted["status"].text() != "True") return false;
    any = true;
  }
  return any;
}

Cause GatedPod(const Evidence& evidence, const JobPod& pod) {
  const std::string_view gate = pod.root["spec"]["schedulingGates"].item(0)["name"].text();
  Cause cause{.rule = kGated,
              .subject = std::string(gate),
              .message = fmt::format("cannot be scheduled until the gate {} is removed", Quote(gate)),
              .fix = "wait for the controller that set the gate",
              .outlook = Outlook::kWaiting,
              .blame = IsKeyOf(QueueSystems(), gate) ? Blame::kNobody : Blame::kUnclear};
  cause.root =
      CauseRoot{.kind = "SchedulingGate", .name = cause.subject, .message = "pods are held by the gate " + Quote(gate)};
  if (cause.blame != Blame::kNobody && evidence.OutlookAfter(pod.created, kTimeForAGate) != Outlook::kWaiting) {
    cause.fix = "check that the controller of that gate runs, and ask it what the pods wait for";
    cause.outlook = Outlook::kUnknown;
  }
  if (cause.blame == Blame::kNobody && IsAdmittedByEveryQueue(evidence) &&
      evidence.OutlookAfter(std::max(pod.created, evidence.released), kTimeToWork) != Outlook::kWaiting) {
    cause.message += ", though its queue has admitted the job";
    cause.fix = "ask the platform team to read the queue's log";
    cause.outlook = Outlook::kUnknown;
    cause.blame = Blame::kUnclear;
  }
  return cause;
}

// An unknown scheduler, and a missing ResourceClaim, leave no condition and no event.
Cause UnseenPod(const Evidence& evidence, const JobPod& pod) {
  const Field named = pod.root["spec"]["schedulerName"];
  const std::string_view scheduler = named ? named.text() : "default-scheduler";
  Cause cause{
      .rule = kNoScheduler,
      .subject = std::string(scheduler),
      .message = fmt::format("cannot be scheduled: no scheduler called {} has looked at them", Quote(scheduler)),
      .fix = "check that this scheduler runs, or correct schedulerName",
      .outlook = evidence.OutlookAfter(pod.created, kTimeToAnswer)};
  cause.root = CauseRoot{.kind = "Scheduler",
                         .name = cause.subject,
                         .message = fmt::format("no scheduler called {} looks at pods", Quote(scheduler))};
  if (const Field written = FieldOfPodSpec(pod, "schedulerName")) {
    cause.field = PathInManifest(written);
  } else if (scheduler == "default-scheduler") {
    cause.fix = "ask the platform team to check that kube-scheduler runs";
  }
  if (pod.root["spec"]["resourceClaims"].size() > 0) {
    cause.root.reset();
    cause.message += ", or a ResourceClaim that they name does not exist";
    cause.fix = "check the claims and templates under resourceClaims, and then the scheduler";
    cause.field = PathInManifest(FieldOfPodSpec(pod, "resourceClaims"));
  }
  if (const Field failure = pod.LatestEvent({"FailedResourceClaimCreation"})) {
    cause.rule = kUnboundClaim;
    cause.message = "cannot be scheduled: their ResourceClaim cannot be made: " + Relay(failure["message"].text());
    cause.fix = "correct what the message names";
  }
  return cause;
}

Cause NotSettled(std::string_view why) {
  return {.rule = kUnschedulable,
          .message = fmt::format("cannot be scheduled, and {}", why),
          .fix = "read the scheduler's words, or ask the platform team",
          .outlook = Outlook::kUnknown};
}

CauseRoot RootInNodes(const std::optional<Crowding>& crowding) {
  if (!crowding || crowding->has_holders)
    return {.kind = "Nodes", .name = "full", .message = "the nodes have no room for their pods"};
  return {.kind = "Nodes", .name = crowding->nodes_amiss, .message = "pods cannot be scheduled: " + crowding->text};
}

Cause WaitsForTheOthers() {
  return {.rule = kWaitsForPeer,
          .subject = "gang",
          .message = "would fit a node, and must wait until the rest of the gang does",
          .fix = "see the cause of the other pods",
          .outlook = Outlook::kWaiting};
}

// Returns the extended resource of which the nodes that a pod may use have none, if that is its misfit.
std::string_view ResourceThatIsGone(const fit::Candidate& candidate) {
  const auto* large = candidate.misfit ? std::get_if<fit::TooLarge>(&*candidate.misfit) : nullptr;
  return large != nullptr && large->largest == Quantity() && IsExtended(large->resource) ? large->resource : "";
}

bool HasTermsAboutPods(const fit::Pod& pod) {
  return !fit::AffinityTerms(pod).empty() || !fit::AntiAffinityTerms(pod).empty() ||
         !fit::SpreadConstraints(pod).empty();
}

// Any other misfit of one role is that role's own cause, if it has a pod that waits.
bool IsOfTheWholeJob(const fit::Candidate& candidate) {
  if (!candidate.misfit) return false;
  return std::holds_alternative<fit::NoSuchTopology>(*candidate.misfit) ||
         (std::holds_alternative<fit::Obstacle>(*candidate.misfit) && HasTermsAboutPods(candidate.pod));
}

// A node whose device plugin has gone keeps the resource's name, with none of it.
bool MayLackAPlugin(const fit::Candidate& candidate) {
  return std::ranges::any_of(candidate.view.nodes.groups(), [&](const auto& entry) {
    const fit::NodeShape& shape = *entry.second.shape;
    const auto is_gone = [&](const auto& wanted) {
      return IsExtended(wanted.first) && shape.allocatable.Find(wanted.first) == Quantity() &&
             !shape.devices.Find(wanted.first);
    };
    return !shape.pool && std::ranges::any_of(candidate.size, is_gone) &&
           entry.second.nodes.CountCommon(candidate.by_selector, 1) > 0;
  });
}

// Returns the pod that keeps a placement from starting, or the first of the gang that does.
const fit::Candidate& CandidateAtFault(const fit::Placement& placement) {
  if (placement.gang_misfit) return *placement.gang_misfit->members.front().candidate;
  return *std::ranges::find_if(placement.candidates, [](const auto& each) { return each.misfit && each.pod.needed; });
}

fit::Obstacle ObstacleOf(const fit::Placement& placement) {
  return placement.gang_misfit ? fit::Describe(*placement.gang_misfit) : fit::Describe(CandidateAtFault(placement));
}

bool IsMisfitOfSize(const fit::Placement& placement) {
  const std::optional<fit::Misfit>& misfit = CandidateAtFault(placement).misfit;
  return placement.gang_misfit || (misfit && std::holds_alternative<fit::TooLarge>(*misfit));
}

// Says whether the misfit is certain, and owes nothing to another object or to a driver that may be down.
bool IsOwnMisfit(const fit::Placement& placement, const fit::Obstacle& obstacle) {
  return obstacle.is_certain && obstacle.is_own && !obstacle.may_be_outage &&
         ResourceThatIsGone(CandidateAtFault(placement)).empty() &&
         std::ranges::none_of(placement.candidates, MayLackAPlugin);
}

}  // namespace

// Works out one cause for each set of like pods, and keeps it for the others of the set.
class Scheduling {
 public:
  explicit Scheduling(const Evidence& evidence)
      : evidence_(evidence),
        made_(evidence),
        policies_(PoliciesOf(evidence, *evidence.settings)),
        supply_(*evidence.job.context, DeclaredPools(policies_)) {
    for (const JobPod& pod : evidence.pods) {
      if (pod.is_live()) own_.insert(pod.name);
    }
  }

  Cause CauseOf(const JobPod& pod) {
    const size_t place = made_.PlaceOf(pod);
    const bool is_seen = pod.condition("PodScheduled") || pod.LatestEvent({"FailedScheduling"});
    const auto [of_claims, is_new] = claim_causes_.try_emplace(place);
    if (is_new) of_claims->second = ClaimCause(evidence_, made_.unscheduled()[place].first());
    if (of_claims->second && (!is_seen || of_claims->second->outlook > Outlook::kUnknown)) return *of_claims->second;
    if (!is_seen) return UnseenPod(evidence_, pod);
    if (const Field node = pod.root["status"]["nominatedNodeName"]; !node.text().empty()) {
      return {.rule = kNodesBusy,
              .subject = "preemption",
              .message = "cannot be scheduled until the pods that they preempt have ended, as on " + Show(node),
              .fix = "wait",
              .outlook = Outlook::kWaiting};
    }
    if (!causes_.contains(place)) causes_[place] = FindCause(place);
    Cause cause = causes_.at(place);
    if (of_claims->second && cause.outlook <= Outlook::kUnknown) return *of_claims->second;
    // What it goes on to say of preemption only repeats its count of nodes.
    const std::string_view said = SchedulersMessage(pod);
    if (!said.empty())
      cause.message += fmt::format(" (the scheduler says: {})", Relay(SaidBefore(said, Sign::kPreemptionFollows)));
    return cause;
  }

 private:
  fit::ClusterView View(bool at_its_best, Counted counted, const std::set<std::string_view>* own = nullptr) {
    if (!pods_) pods_ = fit::PlacedPods::Everywhere(*evidence_.job.context, evidence_.job.namespace_name);
    return {.nodes = supply_.nodes(),
            .at_its_best = at_its_best,
            .occupancy = {pods_.get(), counted, evidence_.job.namespace_name, own != nullptr ? own : &own_},
            .pools = at_its_best ? supply_.pools() : std::span<const std::shared_ptr<const fit::NodePool>>()};
  }

  Cause FindCause(size_t place) {
    const Scaling scaling = Scaling::Of(evidence_, made_.unscheduled()[place]);
    const bool has_nodes = supply_.nodes().complete() && (supply_.nodes().size() > 0 || !supply_.pools().empty());
    if (!has_nodes) {
      if (scaling.state == Scaling::State::kSilent)
        return NotSettled(supply_.nodes().complete() ? "the cluster has no nodes" : "the nodes could not be read");
      // The nodes that there are may only be busy.
      Cause cause = scaling.AsCause();
      if (!supply_.nodes().complete()) cause.outlook = std::min(cause.outlook, Outlook::kUnknown);
      if (cause.outlook == Outlook::kUnknown) cause.rule = kScalingUp;
      return cause;
    }
    std::optional<Cause> never = FindNever(place);
    if (!never) return FindWait(place, scaling);
    if (scaling.state == Scaling::State::kSilent) {
      if (!supply_.knows_pools())
        return NotSettled("no node that is there would do, but Karpenter's NodePools could not be read");
      return KnowsNodeGroups() ? *never : BesideSilentAutoscaler(*std::move(never), made_.unscheduled()[place]);
    }
    // Where an autoscaler shows no pools, its Event decides.
    const bool shows_pools =
        scaling.is_karpenter ? supply_.knows_pools() && !supply_.pools().empty() : KnowsNodeGroups();
    const bool belies =
        scaling.state == Scaling::State::kAdding && (never->subject == "cluster/node" || supply_.pools().empty());
    if (shows_pools && !belies) return *never;
    if (scaling.state != Scaling::State::kNothingFits) return scaling.AsCause();
    never->message += "; " + scaling.Describe();
    never->evidence = Basis::kMessage;
    never->blame = Blame::kUnclear;
    return *never;
  }

  // Only a policy can tell what nodes Cluster Autoscaler may add.
  bool KnowsNodeGroups() const { return HasFixedNodes(policies_) || !DeclaredPools(policies_).empty(); }

  // A group that has no node now may suit the pods.
  Cause BesideSilentAutoscaler(Cause never, const LikePods& like) const {
    if (never.rule != kNoNodeFits) return never;
    const std::optional<NodeGroups> groups = NodeGroups::Read(evidence_);
    if (groups && groups->is_stale) never.message += "; " + groups->failures;
    if (!groups || !groups->some_may_grow) return never;
    const bool is_new = evidence_.OutlookAfter(like.first().created, kTimeToWork) == Outlook::kWaiting;
    return {.rule = kScalingUp,
            .subject = "silent",
            .message = fmt::format(
                "cannot be scheduled on the nodes that there are: {}; Cluster Autoscaler has a group that may "
                "grow, and no Event says whether that suits them{}{}",
                std::string_view(never.message).substr(kNeverScheduled.size()), groups->failures.empty() ? "" : "; ",
                groups->failures),
            .fix = is_new ? "wait for the autoscaler"
                          : never.fix + ", or ask the platform team to read the autoscaler's log",
            .outlook = is_new ? Outlook::kWaiting : Outlook::kUnknown,
            .field = never.field};
  }

  // Returns why the pods would not run even on the cluster at its best.
  std::optional<Cause> FindNever(size_t place) {
    const std::unique_ptr<fit::PlannedJob> alone = made_.Plan({place});
    const std::unique_ptr<fit::PlannedJob> whole = made_.PlanWholeJob(made_.unscheduled()[place].first().role);
    const bool is_needed = !whole->plan.stages.empty();
    const fit::ClusterView empty{.nodes = supply_.nodes(), .at_its_best = true};
    if (std::optional<Cause> cause = FindMisfit(*alone, empty, is_needed)) return cause;
    std::optional<Cause> blocked = is_needed ? FindOwnBlock(place, whole->plan.stages.front()) : std::nullopt;
    for (const Counted counted : {Counted::kNone, Counted::kStaying}) {
      std::optional<Cause> cause =
          counted == Counted::kNone ? std::nullopt : FindMisfit(*alone, View(true, counted), false);
      // A pod stays on a node that would no longer take it, and so is room that an empty cluster lacks.
      if (!cause && is_needed && (blocked || AreWhereTheyMayGo(*whole)))
        cause = FindMisfit(*whole, View(true, counted), counted == Counted::kNone && !MayRunInWaves());
      if (cause && counted == Counted::kStaying) cause->message += ", beside the pods of DaemonSets";
      if (cause) return cause;
    }
    return blocked;
  }

  std::optional<Cause> FindMisfit(fit::PlannedJob& at, fit::ClusterView view, bool may_stop) {
    const fit::Forecast forecast(at, no_queue_, supply_, view);
    if (forecast.starts()) return std::nullopt;
    const fit::Placement& placement = forecast.placement();
    const bool of_gang = placement.gang_misfit.has_value();
    const fit::Candidate& candidate = CandidateAtFault(placement);
    if (!at.plan.stages.empty() && !of_gang && !IsOfTheWholeJob(candidate)) return std::nullopt;
    const fit::Obstacle obstacle = ObstacleOf(placement);
    const Field field = made_.InManifest(obstacle.field);
    Cause cause{.rule = kNoNodeFits,
                .subject = of_gang ? "cluster/gang" : "cluster/node",
                .message = std::string(kNeverScheduled) + obstacle.message,
                .fix = obstacle.fix,
                .field = PathInManifest(field)};
    const std::string_view gone = ResourceThatIsGone(candidate);
    const bool is_of_size = IsMisfitOfSize(placement);
    const bool is_offered_nowhere = !gone.empty() && supply_.nodes().Allocatable(gone) == Quantity();
    if (is_offered_nowhere && !obstacle.fix.ends_with('?')) {
      cause = NotSettled(obstacle.message + "; its device plugin may be down");
      cause.fix = "check the resource's name, and that its device plugin runs";
      cause.field = PathInManifest(field);
    } else if (obstacle.may_be_outage) {
      cause = NotSettled(obstacle.message);
      cause.fix = obstacle.fix;
      cause.field = PathInManifest(field);
    } else if (is_of_size && !fit::HasOrdinaryScheduler(candidate.pod)) {
      cause = NotSettled(obstacle.message + ", unless its scheduler shares devices");
    } else if (may_stop && HasFixedNodes(policies_) && IsOwnMisfit(placement, obstacle) &&
               (is_of_size || field == obstacle.field)) {
      // Whoever set a taint may take it off again.
      view.ignores_taints = true;
      if (!fit::Forecast(at, no_queue_, supply_, view).starts() && IsMisfitAsWritten(view, candidate.pod))
        cause.blame = Blame::kJob;
    }
    return cause;
  }

  // Says whether the job would not fit even without all that others have added to it and to its pods. That may be
  // another misfit than the one of the pod that was `made`, so it must be a ground by itself.
  bool IsMisfitAsWritten(const fit::ClusterView& view, const fit::Pod& made) const {
    const Workload* written = Authorship::Of(evidence_).job();
    if (written == nullptr) return false;
    Workload job = *written;
    job.context = evidence_.job.context;
    fit::PlannedJob at(evidence_.kind, job);
    for (fit::Pod& pod : at.pods) {
      const bool is_needed = pod.needed;
      pod = AsPlannedPod(*pod.role, pod.index);
      pod.needed = is_needed;
    }
    const fit::Forecast forecast(at, no_queue_, supply_, view);
    const fit::Placement& placement = forecast.placement();
    if (forecast.starts() || (placement.gang_misfit && MayRunInWaves())) return false;
    return IsOwnMisfit(placement, ObstacleOf(placement)) &&
           (!IsMisfitOfSize(placement) || fit::HasOrdinaryScheduler(made));
  }

  bool MayRunInWaves() const {
    return evidence_.kind.info().group == kBatchJobType.group ||
           std::ranges::count(evidence_.pods, "Succeeded", &JobPod::phase) > 0;
  }

  bool AreWhereTheyMayGo(fit::PlannedJob& whole) const {
    if (std::ranges::none_of(evidence_.pods, [](const JobPod& pod) { return pod.is_live() && pod.is_scheduled(); }))
      return true;
    const fit::Placement placement =
        fit::Place(whole, no_queue_, {.nodes = supply_.nodes(), .at_its_best = true, .pools = supply_.pools()});
    std::map<const Role*, fit::NodeSet> usable;
    for (const fit::Candidate& candidate : placement.candidates)
      usable[&evidence_.job.roles[candidate.pod.index]] = candidate.UsableNodes();
    return std::ranges::all_of(evidence_.pods, [&](const JobPod& pod) {
      return !pod.is_live() || pod.node_name.empty() ||
             supply_.nodes().names().With(pod.node_name).CountCommon(usable[pod.role]) > 0;
    });
  }

  // Returns how many more pods of each role the stage needs on nodes.
  std::vector<int64_t> LackingPods(const Stage& stage) const {
    const std::vector<Role>& roles = evidence_.job.roles;
    std::vector<int64_t> lacking = stage.counts;
    std::map<size_t, std::set<std::string_view>> waiting_owners;
    for (const JobPod& pod : evidence_.pods) {
      if (pod.role == nullptr) continue;
      const auto role = static_cast<size_t>(pod.role - roles.data());
      if (pod.phase == "Succeeded" || (pod.is_live() && pod.is_scheduled())) --lacking[role];
      if (pod.is_live() && !pod.is_scheduled()) waiting_owners[role].insert(pod.owner_uid);
    }
    // Where any one group will do, pods of several groups may be on nodes while no group is whole.
    for (const auto& [role, owners] : waiting_owners) {
      const int64_t groups = roles[role].wiring.groups;
      if (groups > 1 && stage.counts[role] > 0 && std::ssize(owners) >= groups &&
          evidence_.state.state != State::kRunning)
        lacking[role] = std::max<int64_t>(lacking[role], 1);
    }
    return lacking;
  }

  // Returns how many of each set of like pods the stage cannot do without.
  std::vector<int64_t> CountsThatLack(const Stage& stage) const {
    const std::vector<Role>& roles = evidence_.job.roles;
    std::vector<int64_t> lacking = LackingPods(stage);
    std::vector<int64_t> counts;
    for (const LikePods& like : made_.unscheduled()) {
      const Role* role = like.first().role;
      int64_t none = 0;
      int64_t& left = role == nullptr ? none : lacking[static_cast<size_t>(role - roles.data())];
      // If the stage can do without some, any of them may be the ones.
      const auto is_of_role = [role](const LikePods& other) { return other.first().role == role; };
      int64_t others = -std::ssize(like.pods);
      for (const LikePods& other : made_.unscheduled()) others += is_of_role(other) ? std::ssize(other.pods) : 0;
      counts.push_back(std::clamp<int64_t>(left - others, 0, std::ssize(like.pods)));
    }
    return counts;
  }

  // The scheduler never moves a pod, so those that it has placed can leave no way to place the rest.
  std::optional<Cause> FindOwnBlock(size_t place, const Stage& stage) {
    const std::vector<Role>& roles = evidence_.job.roles;
    std::set<std::string_view> staying;
    for (const JobPod& pod : evidence_.pods) {
      const bool is_of_stage = pod.role != nullptr && stage.counts[static_cast<size_t>(pod.role - roles.data())] > 0;
      if (pod.is_live() && pod.is_scheduled() && is_of_stage) staying.insert(pod.name);
    }
    if (staying.empty()) return std::nullopt;
    const std::vector<int64_t> counts = CountsThatLack(stage);
    if (counts[place] == 0) return std::nullopt;
    const std::unique_ptr<fit::PlannedJob> at = made_.Plan(AllPlaces(), counts);
    const fit::Forecast forecast(*at, no_queue_, supply_, View(true, Counted::kOwn, &staying));
    const fit::Placement& placement = forecast.placement();
    if (place >= placement.candidates.size() || !Involves(placement, place)) return std::nullopt;
    const fit::Placement empty = fit::Place(*at, no_queue_, View(true, Counted::kNone));
    const fit::Placement beside = fit::Place(*at, no_queue_, View(true, Counted::kOwn, &staying));
    std::string detail = "no node is left for them";
    if (place < empty.candidates.size()) {
      if (const auto crowding = DescribeCrowding(evidence_, empty.candidates[place], beside.candidates[place]))
        detail = crowding->text;
    }
    return Cause{
        .rule = kBlocksItself,
        .message =
            "cannot be scheduled while the job's own pods stay where they are, and those wait for them: " + detail,
        .fix =
            "delete the pods that have a node, so that they are placed anew, or run fewer; gang scheduling prevents "
            "this"};
  }

  std::vector<size_t> AllPlaces() const {
    std::vector<size_t> places(made_.unscheduled().size());
    std::iota(places.begin(), places.end(), 0);
    return places;
  }

  static bool Involves(const fit::Placement& placement, size_t place) {
    const fit::Candidate* candidate = &placement.candidates[place];
    return candidate->misfit || (placement.gang_misfit && std::ranges::count(placement.gang_misfit->members, candidate,
                                                                             &fit::Member::candidate) > 0);
  }

  // Holds all the pods that have no node, placed on the nodes that there are.
  struct Present {
    std::unique_ptr<fit::PlannedJob> alone;
    std::unique_ptr<fit::PlannedJob> together;
    fit::Placement at_best;
    fit::Placement now;
  };

  std::unique_ptr<Present> PlaceOnPresentNodes(const std::vector<size_t>& places) {
    std::vector<int64_t> counts;
    for (const size_t place : places) counts.push_back(std::ssize(made_.unscheduled()[place].pods));
    auto present = std::make_unique<Present>(Present{made_.Plan(places), made_.Plan(places, counts)});
    present->at_best = fit::Place(*present->alone, no_queue_, View(true, Counted::kNone));
    present->now = fit::Place(*present->together, no_queue_, View(false, Counted::kAll));
    return present;
  }

  Cause FindWait(size_t place, const Scaling& scaling) {
    if (std::optional<Cause> cause = FindWaitForPool(place, scaling)) return *cause;
    if (!present_) present_ = PlaceOnPresentNodes(AllPlaces());
    // The placement takes only so many kinds of pod at once.
    const std::unique_ptr<Present> late =
        place < present_->now.candidates.size() ? nullptr : PlaceOnPresentNodes({place});
    const Present& present = late ? *late : *present_;
    const size_t at = late ? 0 : place;
    if (present.at_best.candidates.empty() || present.at_best.candidates[at].misfit)
      return NotSettled("nothing that was read says why");
    Cause cause = FindWaitForNodes(place, present, at);
    if (cause.rule == kNodesBusy && cause.outlook == Outlook::kWaiting && IsDeadlocked(place)) {
      cause.message +=
          "; the other jobs there also have only some of their pods, so each may wait for the others for good";
      cause.fix = "delete one of those jobs, and create it again once the others run; gang scheduling prevents this";
      cause.outlook = Outlook::kUnknown;
    }
    if (scaling.state == Scaling::State::kSilent) return cause;
    if (scaling.state == Scaling::State::kAdding ||
        (cause.outlook == Outlook::kUnknown && scaling.AsCause().outlook == Outlook::kWaiting))
      return scaling.AsCause();
    if (scaling.state != Scaling::State::kNothingFits) cause.message += "; " + scaling.Describe();
    cause.explains.emplace_back("FailedScaleUp");
    return cause;
  }

  // Says whether it holds nodes, and would find no room even if all but the other half-placed gangs ended.
  bool IsDeadlocked(size_t place) {
    const LikePods& like = made_.unscheduled()[place];
    const auto holds_a_node = [](const JobPod& pod) { return pod.is_live() && pod.is_scheduled(); };
    if (!pods_->of_partial_gangs || MayRunInWaves() || std::ranges::none_of(evidence_.pods, holds_a_node) ||
        evidence_.OutlookAfter(like.first().created, kTimeToWork) == Outlook::kWaiting) {
      return false;
    }
    const std::unique_ptr<fit::PlannedJob> whole = made_.PlanWholeJob(like.first().role);
    if (whole->plan.stages.empty()) return false;
    const std::vector<int64_t> counts = CountsThatLack(whole->plan.stages.front());
    if (counts[place] == 0) return false;
    fit::ClusterView view = View(true, Counted::kAll);
    view.occupancy.pods = pods_->of_partial_gangs.get();
    const std::unique_ptr<fit::PlannedJob> at = made_.Plan(AllPlaces(), counts);
    const fit::Forecast forecast(*at, no_queue_, supply_, view);
    if (place >= forecast.placement().candidates.size() || !Involves(forecast.placement(), place)) return false;
    // It must be the others' room that keeps it out.
    view.occupancy.counted = Counted::kOwn;
    return fit::Forecast(*at, no_queue_, supply_, view).starts();
  }

  bool KnowsDevicesButNotTheirHolders() const {
    const Context& cluster = *evidence_.job.context;
    return cluster.List(kResourceSlices, {}).complete && cluster.List(kDeviceClasses, {}).complete &&
           cluster.List(kDeviceClaims, evidence_.job.namespace_name).complete &&
           !cluster.List(kDeviceClaims, {}).complete;
  }

  Cause FindWaitForNodes(size_t place, const Present& present, size_t at) {
    const JobPod& pod = made_.unscheduled()[place].first();
    const fit::Candidate& now = present.now.candidates[at];
    if (Involves(present.now, at)) {
      const std::optional<Crowding> crowding = DescribeCrowding(evidence_, present.at_best.candidates[at], now);
      const std::optional<fit::GangMisfit>& of_gang = present.now.gang_misfit;
      const fit::Obstacle obstacle = of_gang && !now.misfit ? fit::Describe(*of_gang) : fit::Describe(now);
      Cause cause{.rule = kNodesBusy,
                  .subject = crowding && !crowding->has_holders ? "nodes" : "",
                  .message = "cannot be scheduled yet: " + (crowding ? crowding->text : obstacle.message),
                  .fix = crowding && !crowding->has_holders
                             ? "wait for those nodes; if it lasts, tell the platform team"
                             : "wait for other pods to end, or ask for less",
                  .outlook = Outlook::kWaiting};
      cause.root = RootInNodes(crowding);
      if (crowding && now.misfit && std::holds_alternative<fit::Obstacle>(*now.misfit))
        cause.message += "; " + obstacle.message;
      if (std::ranges::count(now.barriers, fit::Barrier::Kind::kNoPartner, &fit::Barrier::kind) > 0) {
        cause.root.reset();
        cause.outlook = Outlook::kNeedsAction;
        cause.fix = "start the pod that the affinity selects, or correct its labels";
      }
      return cause;
    }
    const bool goes_with_others = !Contains({"", "default-scheduler"}, pod.root["spec"]["schedulerName"].text()) ||
                                  !fit::AffinityTerms(now.pod).empty() || !fit::SpreadConstraints(now.pod).empty();
    if (!present.now.fits() && goes_with_others) return WaitsForTheOthers();
    // They fit at its best, so what the scheduler finds in use will be freed, though jobgate cannot see who has it.
    // A gang's scheduler says what is short only of the pod at which it gave up.
    const auto is_said = [&](Sign sign) {
      return std::ranges::any_of(made_.unscheduled()[place].pods,
                                 [sign](const JobPod* each) { return Says(SchedulersMessage(*each), sign); });
    };
    if (is_said(Sign::kVolumesInUse) || (!pods_->complete && is_said(Sign::kNodesInUse)) ||
        (is_said(Sign::kDevicesInUse) && KnowsDevicesButNotTheirHolders())) {
      return {.rule = kNodesBusy,
              .message = is_said(Sign::kVolumesInUse)
                             ? "cannot be scheduled yet: the nodes that they may use have no room for their storage now"
                             : "cannot be scheduled yet: they would fit the nodes if those were empty, and what other "
                               "namespaces hold could not be read",
              .fix = "wait for other pods to end, or ask for less",
              .outlook = Outlook::kWaiting,
              .evidence = Basis::kMessage,
              .root = RootInNodes(std::nullopt)};
    }
    if (goes_with_others && !pods_->complete && std::ranges::any_of(made_.unscheduled(), [](const LikePods& like) {
          return std::ranges::any_of(
              like.pods, [](const JobPod* each) { return Says(SchedulersMessage(*each), Sign::kNodesInUse); });
        })) {
      Cause cause = WaitsForTheOthers();
      cause.evidence = Basis::kMessage;
      return cause;
    }
    return NotSettled(pods_->complete
                          ? "nothing that was read says why, since a node has room for them"
                          : "nothing that was read says why; the pods of other namespaces could not be read");
  }

  // Returns the pools from which the pods need a node, since those that there are would not do even at their best.
  std::vector<const fit::NodePool*> PoolsNeeded(size_t place, fit::PlannedJob& alone) {
    const fit::ClusterView empty{.nodes = supply_.nodes(), .at_its_best = true};
    std::vector<const fit::NodePool*> pools = fit::Forecast(alone, no_queue_, supply_, empty).PoolsFor(0);
    const Role* role = made_.unscheduled()[place].first().role;
    if (!pools.empty() || role == nullptr) return pools;
    const std::unique_ptr<fit::PlannedJob> whole = made_.PlanWholeJob(role);
    const fit::Forecast forecast(*whole, no_queue_, supply_, View(true, Counted::kStaying));
    return forecast.PoolsFor(static_cast<size_t>(role - evidence_.job.roles.data()));
  }

  std::optional<Cause> FindWaitForPool(size_t place, const Scaling& scaling) {
    if (supply_.pools().empty()) return std::nullopt;
    const LikePods& like = made_.unscheduled()[place];
    const std::unique_ptr<fit::PlannedJob> alone = made_.Plan({place});
    const std::vector<const fit::NodePool*> pools = PoolsNeeded(place, *alone);
    if (pools.empty()) return std::nullopt;
    std::vector<std::string> free;
    std::vector<std::string> full;
    std::vector<std::string> unready;
    for (const fit::NodePool* pool : pools) {
      ResourceList taken = pool->in_use;
      taken.Set("nodes", std::max(taken["nodes"], Quantity(supply_.MembersOf(*pool).size())));
      const auto is_over = [&](const auto& limit) {
        return taken[limit.first] + alone->pods[0].requests[limit.first] > limit.second;
      };
      const bool is_full = pool->NodesLeft(taken) == 0 || std::ranges::any_of(pool->limits, is_over);
      (!pool->is_ready ? unready : is_full ? full : free).push_back(Quote(pool->name));
    }
    const bool is_silent = scaling.state == Scaling::State::kSilent;
    if (scaling.state == Scaling::State::kAdding || (!free.empty() && !is_silent))
      return WithFailedLaunch(evidence_, scaling, pools);
    Cause cause{.rule = kScalingUp, .fix = "wait for the new nodes", .outlook = Outlook::kWaiting};
    if (!free.empty()) {
      cause.message = fmt::format("cannot be scheduled until the pool {} adds a node", SomeOf(free));
      cause.root = CauseRoot{.kind = "NodePool", .name = pools.front()->name, .message = "pods " + cause.message};
      if (evidence_.OutlookAfter(like.first().created, kTimeForAPool) == Outlook::kWaiting) return cause;
      cause.message += ", and no Event says that an autoscaler is at work";
      cause.fix = "ask the platform team to check that the autoscaler runs";
      cause.outlook = Outlook::kUnknown;
    } else if (!full.empty()) {
      cause.subject = "limit";
      cause.message =
          fmt::format("cannot be scheduled yet: they need a new node, and the pool {} is at its limit", SomeOf(full));
      cause.fix = "wait for other jobs to end, or have the limit raised";
    } else {
      cause.subject = "refused";
      cause.message =
          fmt::format("cannot be scheduled: they need a new node, and the pool {} is not ready", SomeOf(unready));
      cause.fix = "ask the platform team to read that NodePool's conditions";
      cause.outlook = evidence_.OutlookAfter(like.first().created, kTimeToWork);
    }
    cause.root = CauseRoot{.kind = "NodePool", .name = pools.front()->name, .message = "pods " + cause.message};
    if (!is_silent) cause.message += fmt::format(" (the autoscaler says: {})", Relay(scaling.event["message"].text()));
    return cause;
  }

  const Evidence& evidence_;
  MadePods made_;
  std::vector<const Policy*> policies_;
  fit::NodeSupply supply_;
  const fit::QueueConstraints no_queue_;  // What a queue adds is in the pods.
  std::set<std::string_view> own_;
  std::shared_ptr<const fit::PlacedPods> pods_;
  std::unique_ptr<Present> present_;
  std::map<size_t, std::optional<Cause>> claim_causes_;
  std::map<size_t, Cause> causes_;
};

std::string_view SchedulersMessage(const JobPod& pod) {
  const Field condition = pod.condition("PodScheduled");
  return (condition["message"] ? condition : pod.LatestEvent({"FailedScheduling"}))["message"].text();
}

Cause SchedulingCause(const Evidence& evidence, const JobPod& pod) {
  if (pod.root["spec"]["schedulingGates"].size() > 0) return GatedPod(evidence, pod);
  // The server's screening asks only whether the job is in trouble.
  if (evidence.settings == nullptr)
    return pod.condition("PodScheduled") ? NotSettled("the nodes were not read") : UnseenPod(evidence, pod);
  if (!evidence.scheduling) evidence.scheduling = std::make_shared<Scheduling>(evidence);
  return evidence.scheduling->CauseOf(pod);
}

}  // namespace jobgate::stuck
