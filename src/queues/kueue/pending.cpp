// Why a Workload has no quota. The objects are asked first, then the reason that Kueue gives, and then its words.
#include <algorithm>

#include "base/text.h"
#include "job/kind/conditions.h"
#include "queues/kueue/assignment.h"
#include "queues/kueue/causes.h"
#include "queues/kueue/domains.h"
#include "queues/kueue/route_rules.h"

namespace jobgate::kueue {
namespace {

// Holds what Kueue wrote when it last tried a Workload. Both parts are empty if it has not.
struct LastTry {
  explicit LastTry(const Field& workload)
      : reason(ConditionOf(workload, "QuotaReserved")["reason"].text()),
        message(ConditionOf(workload, "QuotaReserved")["message"].text()) {
    // An eviction leaves its own message there until the next try.
    const Field evicted = TrueCondition(workload, "Evicted");
    if (reason == "PendingEvaluation" || (evicted && evicted["message"].text() == message)) Forget();
  }

  void Forget() { reason = message = {}; }
  bool is_silent() const { return reason.empty() && message.empty(); }
  bool finds_it_inadmissible() const { return Contains({"Inadmissible", "Misconfigured", "Suspended"}, reason); }
  bool names_a_wait() const {
    return Contains(
        {"Waiting", "WaitingForPodsReady", "WaitingForQuota", "WaitingForPreemptedWorkloads", "AdmissionGated"},
        reason);
  }
  // A flavor may be short of one resource for now, and of another for good.
  bool says_only_busy() const { return Says(message, Sign::kQuotaIsUsed) && !Says(message, Sign::kAboveQueueCapacity); }
  std::string Quoted() const { return message.empty() ? "" : ": " + Relay(message); }

  std::string_view reason;
  std::string_view message;
};

Cause WaitAsSaid(std::string_view queue, const LastTry& last, Basis basis) {
  Cause cause = OrdinaryWait(queue, fmt::format("the job waits in Kueue's queue {}{}", Quote(queue), last.Quoted()));
  cause.evidence = basis;
  return cause;
}

Cause NotKnownWhy(std::string_view queue, const LastTry& last) {
  return {.rule = kUnknown,
          .subject = std::string(queue),
          .message = fmt::format("Kueue has not admitted the job from the queue {}{}", Quote(queue), last.Quoted()),
          .fix = "check that Kueue runs, and ask the platform team how it counts the job's resources",
          .outlook = Outlook::kUnknown};
}

class PendingSearch {
 public:
  PendingSearch(const Evidence& evidence, std::string_view queue, const Field& workload)
      : evidence_(evidence),
        queue_(queue),
        workload_(workload),
        last_(workload),
        at_(evidence.kind, evidence.job),
        route_(at_) {
    if (!evidence.job.unchecked.empty() || route_.pod_sets.size() > kMostPodSets) route_.pod_sets.clear();
  }

  Cause Run() {
    if (std::optional<Cause> cause = FindFaultOfQueue()) return *std::move(cause);
    if (std::optional<Cause> cause = FindProofOfNever()) return *std::move(cause);
    if (std::optional<Cause> cause = FindCauseInEviction(evidence_, queue_, workload_)) return *std::move(cause);
    // Kueue does not try a Workload again at once, so it may still speak of a fault that has been mended.
    const bool is_stale =
        (Says(last_.message, Sign::kQueueAbsent) || Says(last_.message, Sign::kQueueInactive)) &&
        (Says(last_.message, Sign::kOfLocalQueue) ? route_.local_queue.object.exists() : IsQueueKnown());
    if (is_stale) last_.Forget();
    Cause cause = last_.finds_it_inadmissible() ? Inadmissible() : Pending();
    if (is_stale) cause.evidence = Basis::kMessage;
    if (const std::string eviction = WordEviction(evidence_, workload_); !eviction.empty())
      cause.message = fmt::format("{}; {}", eviction, cause.message);
    return cause;
  }

 private:
  bool IsQueueKnown() const { return route_.cluster_queue.object && !route_.flavors_unknown; }

  Cause Fault(const char* rule, std::string message, std::string fix, Basis basis = Basis::kObjects) const {
    return {.rule = rule,
            .subject = std::string(queue_),
            .message = std::move(message),
            .fix = std::move(fix),
            .evidence = basis};
  }

  Cause FaultAsSaid(const char* rule, std::string_view what, std::string fix) const {
    Cause cause = Fault(rule, fmt::format("Kueue's queue {} {}{}", Quote(queue_), what, last_.Quoted()), std::move(fix),
                        Basis::kMessage);
    if (Contains({kQueueMissing, kQueueStopped}, rule)) cause.root = RootInQueue(/*is_local=*/true);
    return cause;
  }

  CauseRoot RootInQueue(bool is_local) const {
    if (is_local) return {"LocalQueue", std::string(evidence_.job.namespace_name), std::string(queue_)};
    return {.kind = "ClusterQueue", .name = std::string(route_.local_queue.object["spec"]["clusterQueue"].text())};
  }

  Cause FaultOf(const Finding& finding, Basis basis = Basis::kObjects) const {
    Cause cause =
        Fault(finding.rule == kSizeRule ? kQueueTooSmall : kQueueMismatch, finding.message, finding.fix, basis);
    cause.field = finding.path.str();
    return cause;
  }

  std::optional<Cause> FindFaultOfQueue() const {
    std::optional<QueueFault> fault = FindQueueFault(route_);
    if (!fault) return std::nullopt;
    using Kind = QueueFault::Kind;
    const char* rule = fault->kind == Kind::kInactive         ? kQueueStopped
                       : fault->kind == Kind::kNoClusterQueue ? kQueueMissing
                                                              : kQueueMismatch;
    Cause cause = Fault(rule, std::move(fault->message), std::move(fault->fix));
    cause.root = RootInQueue(fault->is_of_local_queue);
    return cause;
  }

  // Kueue's configuration can have it ignore any resource, and only another queue's quota shows that it does not.
  bool IsProof(const Finding& finding) const {
    if (finding.severity != Severity::kError) return false;
    if (finding.rule != kResourceRule || IsQueueIdle(route_)) return true;
    const auto is_counted = [this](const auto& request) {
      const auto covers = [&](const ResourceGroup& group) { return Contains(group.resources, request.first); };
      return request.second > Quantity() && std::ranges::none_of(route_.groups, covers) &&
             !route_.MayRename(request.first) && AnyQueueCovers(at_.cluster.context(), request.first);
    };
    return std::ranges::any_of(route_.pod_sets,
                               [&](const PodSet& set) { return std::ranges::any_of(set.requests, is_counted); });
  }

  // It keeps the first finding that is less than proof, as `doubt_`.
  std::optional<Cause> FindProofOfNever() {
    std::vector<Finding> findings = CheckRoute(route_);
    if (route_.elsewhere != QueueFit::Elsewhere::kYes)
      std::ranges::move(CheckRouteOnNodes(route_), std::back_inserter(findings));
    for (Finding& finding : findings) {
      if (Contains({kQueueRule, kPriorityRule}, finding.rule)) continue;
      // A release that refuses such claims calls the Workload inadmissible.
      if (finding.rule == kClaimRule && !last_.finds_it_inadmissible()) continue;
      if (finding.rule == kClaimRule || IsProof(finding)) return FaultOf(finding);
      if (!doubt_) doubt_ = std::move(finding);
    }
    return std::nullopt;
  }

  bool ClaimsDevices() const {
    return std::ranges::any_of(at_.pods, [](const Pod& pod) { return pod.role->spec["resourceClaims"].size() > 0; });
  }

  std::optional<Cause> FindRefusalInWords() const {
    if (Says(last_.message, Sign::kQueueAbsent))
      return FaultAsSaid(kQueueMissing, "leads nowhere", "have that queue created, or use another");
    if (Says(last_.message, Sign::kQueueInactive))
      return FaultAsSaid(kQueueStopped, "is stopped or inactive", "ask the platform team why, or use another queue");
    if (Says(last_.message, Sign::kQueueRefusesNamespace)) {
      return FaultAsSaid(kQueueMismatch, "takes no job from this namespace",
                         "use another queue, or have the ClusterQueue's namespaceSelector widened");
    }
    if (Says(last_.message, Sign::kQueueRefusesResources))
      return FaultAsSaid(kQueueMismatch, "does not accept the job's resources", "correct the requests and limits");
    if (!Says(last_.message, Sign::kQueueLacksResource)) return std::nullopt;
    if (doubt_ && doubt_->rule == kResourceRule) return FaultOf(*doubt_, Basis::kMessage);
    return FaultAsSaid(kQueueMismatch, "has no quota for one of the job's resources",
                       "use a queue that covers it, or ask the platform team to add it");
  }

  Cause Inadmissible() const {
    if (std::optional<Cause> cause = FindRefusalInWords()) return *std::move(cause);
    // Kueue's configuration maps each DeviceClass to a quota. For a job with no claim, the reason may be out of date.
    if (!ClaimsDevices()) return NotKnownWhy(queue_, last_);
    return Fault(kQueueMismatch,
                 fmt::format("Kueue finds the job inadmissible in the queue {}{}", Quote(queue_), last_.Quoted()),
                 "change what it names, or ask the platform team");
  }

  // Says whether our own arithmetic has shown that an idle queue would admit the job.
  bool FitsWhenIdle() const {
    if (!IsQueueKnown() || route_.pod_sets.empty() || doubt_) return false;
    return std::ranges::all_of(route_.groups,
                               [this](const ResourceGroup& group) { return SurelyFitsIdle(route_, group); });
  }

  bool FitsIdleDomains() const {
    return std::ranges::any_of(route_.groups,
                               [this](const ResourceGroup& group) { return DomainSearch(route_, group).is_settled(); });
  }

  // Kueue compares a pod set with what a flavor has left after the job's earlier ones, and a Job that it may admit in
  // part at its full size. So on a busy day it calls too large what an idle queue admits.
  bool CapacityDependsOnLoad() const {
    if (ClaimsDevices()) return false;
    const PodSet& first = route_.pod_sets.front();
    return route_.pod_sets.size() > 1 || first.count < PodSetCount(at_.job, *first.pod.role) ||
           Says(last_.message, Sign::kQuotaIsUsed);
  }

  // A full queue is no reason to expect change if Kueue is down.
  std::optional<Cause> FindSilenceOfKueue() const {
    const std::optional<Time> made = ParseTime(workload_["metadata"]["creationTimestamp"].text());
    if (!workload_ || WasEverTried(workload_) || !IsQueueKnown() ||
        evidence_.OutlookAfter(std::max(evidence_.released, made), kTimeToAnswer) == Outlook::kWaiting ||
        IsSkippedInLine(evidence_, route_, workload_)) {
      return std::nullopt;
    }
    // The server is not given the other Workloads, one of which may be ahead.
    return Cause{.rule = kUnknown,
                 .subject = std::string(queue_),
                 .message = fmt::format(
                     "Kueue has never tried to admit the job from the queue {}, and no job ahead of it explains that",
                     Quote(queue_)),
                 .fix = "check that Kueue runs, and read its log",
                 .outlook = Outlook::kUnknown,
                 .blame = evidence_.may_name_others ? Blame::kUnclear : Blame::kNobody,
                 .root = RootInQueue(/*is_local=*/false)};
  }

  Cause Pending() const {
    if (std::optional<Cause> cause = FindSilenceOfKueue()) return *std::move(cause);
    const bool fits = FitsWhenIdle();
    if (fits) {
      if (std::optional<Cause> cause = FindWaitInObjects(evidence_, route_, queue_, workload_))
        return *std::move(cause);
    }
    if (last_.names_a_wait()) return WaitAsSaid(queue_, last_, Basis::kObjects);
    const bool is_idle = IsQueueIdle(route_);
    if (last_.is_silent()) return fits && !is_idle ? WaitAsSaid(queue_, last_, Basis::kObjects) : NotSettled();
    if (std::optional<Cause> cause = FindRefusalInWords()) return *std::move(cause);
    if (last_.says_only_busy() && !is_idle) return WaitAsSaid(queue_, last_, Basis::kMessage);
    if (Says(last_.message, Sign::kAboveQueueCapacity)) {
      if (doubt_ && doubt_->rule == kSizeRule) return FaultOf(*doubt_, Basis::kMessage);
      if (is_idle) {
        return FaultAsSaid(kQueueTooSmall, "is too small for the job, though it is idle",
                           "ask for less, use another queue, or have this queue's quota raised");
      }
      if (fits && CapacityDependsOnLoad()) return WaitAsSaid(queue_, last_, Basis::kMessage);
    }
    if (Says(last_.message, Sign::kNoRoomInTopology) && fits && FitsIdleDomains()) {
      if (!AreDomainsIdle(evidence_, route_)) return WaitAsSaid(queue_, last_, Basis::kMessage);
      return FaultAsSaid(kQueueMismatch, "has no room for the job, though its nodes are idle",
                         "ask for wider topology levels, or run fewer pods");
    }
    return NotSettled();
  }

  Cause NotSettled() const {
    Cause cause = NotKnownWhy(queue_, last_);
    if (last_.is_silent() && evidence_.OutlookAfter(evidence_.released, kTimeToAnswer) == Outlook::kWaiting)
      return WaitAsSaid(queue_, last_, Basis::kObjects);
    if (doubt_) {
      cause.message += "; it may be that " + doubt_->message;
      cause.fix = doubt_->fix;
      cause.field = doubt_->path.str();
    } else if (!IsQueueKnown()) {
      cause.message += "; its ClusterQueue or flavors cannot be read, so it may only be busy";
      cause.fix = "ask the platform team whether the queue can ever admit a job of this size";
      cause.blame = Blame::kNobody;
    }
    return cause;
  }

  const Evidence& evidence_;
  std::string_view queue_;
  Field workload_;
  LastTry last_;
  PlannedJob at_;
  Route route_;
  std::optional<Finding> doubt_;
};

}  // namespace

Cause CauseWithoutQuota(const Evidence& evidence, std::string_view queue, const Field& workload) {
  if (!queue.empty() && evidence.job.context->Find({kLocalQueues, evidence.job.namespace_name, queue}).absent)
    return MissingLocalQueue(evidence, queue);
  if (evidence.settings != nullptr) return PendingSearch(evidence, queue, workload).Run();
  // A summary of the job is too little for arithmetic, so whatever is not plainly a wait gets a closer look.
  if (std::optional<Cause> cause = FindCauseInEviction(evidence, queue, workload)) return *std::move(cause);
  const LastTry last(workload);
  const bool waits = last.is_silent() || last.names_a_wait() || last.says_only_busy();
  return waits ? WaitAsSaid(queue, last, Basis::kMessage) : NotKnownWhy(queue, last);
}

}  // namespace jobgate::kueue
