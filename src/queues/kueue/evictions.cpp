// What Kueue has done to a job that it once admitted, and what it will do next.
#include <algorithm>

#include "base/text.h"
#include "job/kind/conditions.h"
#include "queues/kueue/causes.h"
#include "queues/kueue/workload_index.h"

namespace jobgate::kueue {
namespace {

constexpr std::string_view kReadyTimeout = "PodsReadyTimeout";

int64_t CountEvictions(const Field& workload, std::string_view reason) {
  int64_t count = 0;
  for (const Field entry : workload["status"]["schedulingStats"]["evictions"].items()) {
    if (entry["reason"].text() == reason) count = SaturatingAdd(count, entry["count"].integer().value_or(0));
  }
  if (reason == kReadyTimeout)
    count = std::max(count, workload["status"]["requeueState"]["count"].integer().value_or(0));
  return std::max<int64_t>(count, 1);
}

std::string HowOften(int64_t count) { return count > 1 ? fmt::format(" {} times", count) : ""; }

std::string_view WhyPreempted(const Field& workload) {
  const std::string_view reason = ConditionOf(workload, "Preempted")["reason"].text();
  if (reason == "InClusterQueue") return ", by priority";
  if (reason == "InCohortFairSharing") return ", to share the cohort fairly";
  return reason.starts_with("InCohortReclam") || reason.starts_with("InCohortReclaim") ? ", to take back borrowed quota"
                                                                                       : "";
}

std::string WordNextTry(const Evidence& evidence, const Field& workload) {
  const std::optional<Time> at = ParseTime(workload["status"]["requeueState"]["requeueAt"].text());
  return at > evidence.now ? "queues it again in " + FormatDuration(at.value_or(evidence.now) - evidence.now)
                           : "will try it again";
}

// The Events of the pods that Kueue removed say one of these of another try.
enum class Omen { kNone, kWaitedForNodes, kUnclear, kWillRecur };

bool IsLasting(std::string_view reason) {
  return Contains(
      {"InspectFailed", "InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError", "CrashLoopBackOff"},
      reason);
}

Omen OmenOf(const Field& event) {
  const std::string_view reason = event["reason"].text();
  if (event["type"].text() != "Warning") return Omen::kNone;
  if (Contains({"FailedScheduling", "Unschedulable"}, reason)) return Omen::kWaitedForNodes;
  const std::string_view message = event["message"].text();
  const bool lacks_something = Says(message, Sign::kNoSuchImage) || Says(message, Sign::kPullIsDenied) ||
                               Says(message, Sign::kMissingKeyFollows);
  return IsLasting(reason) || (lacks_something && !Says(message, Sign::kRegistryIsDown)) ? Omen::kWillRecur
                                                                                         : Omen::kUnclear;
}

// Some operators repeat a pod's status in a Warning on the job, under the pod's reason.
Omen GravestOmen(const Evidence& evidence) {
  Omen gravest = Omen::kNone;
  const auto look_at = [&](const Field& object) {
    for (const Field& event : evidence.family.EventsAbout(object)) {
      const std::string_view reason = event["reason"].text();
      const bool is_of_a_pod = object["kind"].text() == kPodType.kind || reason.starts_with("FailedCreate") ||
                               Contains({"Unschedulable", "ErrImagePull", "ImagePullBackOff"}, reason) ||
                               IsLasting(reason);
      if (is_of_a_pod) gravest = std::max(gravest, OmenOf(event));
    }
  };
  look_at(evidence.job.root);
  for (const JobFamily::Member& member : evidence.family.members()) look_at(member.object);
  for (const Field& event : evidence.family.events_of_gone_pods()) gravest = std::max(gravest, OmenOf(event));
  return gravest;
}

Cause CauseOfTimeout(const Evidence& evidence, std::string_view queue, const Field& workload) {
  Cause cause{.rule = kRequeued,
              .subject = std::string(queue),
              .message = fmt::format("{}, and {}", WordEviction(evidence, workload), WordNextTry(evidence, workload)),
              .fix = "ask `jobgate why` again once the job has pods",
              .outlook = Outlook::kUnknown};
  const Omen omen = GravestOmen(evidence);
  if (omen == Omen::kWillRecur) {
    cause.fix = "remove what kept the pods from starting, or each try will end the same";
    cause.outlook = Outlook::kNeedsAction;
    cause.evidence = Basis::kMessage;
  } else if (omen == Omen::kWaitedForNodes) {
    cause.fix = "wait; if it recurs, pods outside Kueue take nodes that its quota counts on";
    cause.outlook = Outlook::kWaiting;
  } else if (omen == Omen::kNone && CountEvictions(workload, kReadyTimeout) == 1) {
    cause.outlook = Outlook::kWaiting;
  }
  return cause;
}

}  // namespace

// Only the message says for whom, and it changes no more than the wording.
std::string NameOfPreemptor(const Evidence& evidence, const Field& evicted) {
  const std::string_view uid = SaidAfter(evicted["message"].text(), Sign::kPreemptorFollows, ",");
  if (uid.empty() || !evidence.may_name_others) return {};
  const auto workloads = WorkloadIndex::Of(*evidence.job.context, evidence.job.namespace_name);
  const auto found = workloads->by_uid.find(uid);
  if (found != workloads->by_uid.end())
    return HolderAudience{evidence.job.namespace_name, evidence.may_name_others}.NameOf(found->second);
  return workloads->complete ? "a job that is gone" : "a job that is in another namespace or gone";
}

std::string WordEviction(const Evidence& evidence, const Field& workload) {
  const Field evicted = TrueCondition(workload, "Evicted");
  const std::string_view reason = evicted["reason"].text();
  if (!evicted || reason.starts_with("Deactivated")) return {};
  const std::string often = HowOften(CountEvictions(workload, reason));
  if (reason == "Preempted") {
    const std::string preemptor = NameOfPreemptor(evidence, evicted);
    return fmt::format("Kueue preempted the job{}{}{}{}", often, often.empty() ? "" : ", last",
                       preemptor.empty() ? "" : " for " + preemptor, WhyPreempted(workload));
  }
  if (reason == kReadyTimeout)
    return fmt::format("Kueue evicted the job{} since its pods were not ready in time ({})", often, reason);
  return fmt::format("Kueue evicted the job{} ({}: {})", often, Relay(reason), Relay(evicted["message"].text()));
}

std::optional<Cause> FindCauseInEviction(const Evidence& evidence, std::string_view queue, const Field& workload) {
  const std::string_view reason = TrueCondition(workload, "Evicted")["reason"].text();
  const bool backs_off = ConditionOf(workload, "Requeued")["status"].text() == "False";
  if (reason == kReadyTimeout) {
    Cause cause = CauseOfTimeout(evidence, queue, workload);
    return backs_off || cause.outlook != Outlook::kWaiting ? std::optional(std::move(cause)) : std::nullopt;
  }
  if (reason != "AdmissionCheck" || !backs_off) return std::nullopt;
  Cause cause =
      OrdinaryWait(queue, fmt::format("{}, and {}", WordEviction(evidence, workload), WordNextTry(evidence, workload)));
  cause.rule = kAdmissionCheck;
  cause.fix = "wait, or ask the platform team about that check";
  return cause;
}

Cause CauseOfDeactivation(const Evidence& evidence, const Field& workload) {
  const Field evicted = TrueCondition(workload, "Evicted");
  const std::string_view reason = evicted["reason"].text();
  const std::string activate = fmt::format("set spec.active: true on {}", ReferenceTo(workload));
  Cause cause{.rule = kDeactivated,
              .message = "the job's Workload is deactivated, so Kueue does not queue it",
              .fix = activate};
  if (reason.ends_with("RequeuingLimitExceeded")) {
    cause.message = "the job's pods were not ready in time on any of Kueue's tries, so it has deactivated the Workload";
    cause.fix = "remove what kept the pods from starting, and only then " + activate;
  } else if (reason.ends_with("MaximumExecutionTimeExceeded")) {
    const Field label = evidence.job.labels["kueue.x-k8s.io/max-exec-time-seconds"];
    cause.message =
        fmt::format("the job has run for its maximum execution time{}, so Kueue has deactivated its Workload",
                    label ? fmt::format(" of {} s", Relay(label.text())) : "");
    cause.fix = fmt::format("submit it with a greater kueue.x-k8s.io/max-exec-time-seconds, or {} to run as long again",
                            activate);
    if (label) cause.field = PathInManifest(label);
  } else if (reason.starts_with("DeactivatedDueTo")) {
    cause.message += ": " + Relay(evicted["message"].text());
    cause.fix = "settle that with the platform team, and then " + activate;
  }
  return cause;
}

}  // namespace jobgate::kueue
