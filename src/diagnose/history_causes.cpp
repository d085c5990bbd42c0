#include "diagnose/history_causes.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "diagnose/warnings.h"
#include "job/kind/conditions.h"
#include "kube/quantity.h"

namespace jobgate::stuck {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

constexpr int64_t kRestartsOfAJobLoop = 3;
// Attempts that last longer than this do work, as those of a job on spot nodes do.
constexpr minutes kLongestVainAttempt{10};
// An operator tells of one restart several times, and no attempt is shorter than this.
constexpr seconds kShortestAttempt{5};
// The Job controller waits for up to six minutes before it replaces a failed pod.
constexpr minutes kLongestBackOff{7};

// Holds some restarts of a job, and when the first of them and the latest came.
struct Restarts {
  int64_t count = 0;
  Time first = Time::max();
  Time last;
  Field event;  // The latest that tells of one.
};

Time CreatedAt(const Field& object) {
  return ParseTime(object["metadata"]["creationTimestamp"].text()).value_or(Time());
}

Time FirstTimeOf(const Field& event) {
  const Time last = TimeOfEvent(event);
  return std::min(ParseTime(event["firstTimestamp"].text()).value_or(last),
                  ParseTime(event["eventTime"].text()).value_or(last));
}

// Returns the job, and the child that runs it under the same name.
std::vector<Field> JobAndNamesake(const Evidence& evidence) {
  const ChildInfo* namesake = evidence.kind.info().namesake();
  std::vector<Field> objects =
      namesake == nullptr ? std::vector<Field>() : evidence.family.Of(namesake->type.resource());
  objects.push_back(evidence.job.root);
  return objects;
}

Restarts RestartsInEvents(const Evidence& evidence) {
  Restarts restarts;
  for (const Field& object : JobAndNamesake(evidence)) {
    for (const Field& event : evidence.family.EventsAbout(object)) {
      // Volcano has one reason for whatever a policy or a command has it do.
      const bool is_retry =
          event["reason"].text() == "ExecuteAction" && object["status"]["retryCount"].integer() >= kRestartsOfAJobLoop;
      if (!TellsOfRestart(event) && !is_retry) continue;
      restarts.count = SaturatingAdd(restarts.count, CountOfEvent(event));
      restarts.first = std::min(restarts.first, FirstTimeOf(event));
      restarts.last = std::max(restarts.last, TimeOfEvent(event));
      restarts.event = event;
    }
  }
  if (restarts.event)
    restarts.count = std::min(restarts.count, (restarts.last - restarts.first) / kShortestAttempt + 1);
  return restarts;
}

// A batch Job keeps its failed pods. Those of one index, or one for each pod that it wants, are one attempt each.
Restarts RestartsInFailedPods(const Evidence& evidence) {
  Time succeeded;
  for (const JobPod& pod : evidence.pods) {
    if (pod.phase == "Succeeded") succeeded = std::max(succeeded, CreatedAt(pod.root));
  }
  Restarts restarts;
  std::map<std::pair<std::string_view, std::string_view>, int64_t> failures;
  for (const JobPod& pod : evidence.pods) {
    if (pod.phase != "Failed" || CreatedAt(pod.root) <= succeeded) continue;
    const std::string_view index = pod.root["metadata"]["labels"]["batch.kubernetes.io/job-completion-index"].text();
    const int64_t side_by_side = index.empty() && pod.role != nullptr ? std::max<int64_t>(pod.role->replicas, 1) : 1;
    restarts.count = std::max(restarts.count, ++failures[{pod.owner_uid, index}] / side_by_side);
    restarts.first = std::min(restarts.first, CreatedAt(pod.root));
    restarts.last = std::max(restarts.last, CreatedAt(pod.root));
  }
  return restarts;
}

bool IsLoop(const Evidence& evidence, const Restarts& restarts) {
  if (restarts.count < kRestartsOfAJobLoop || restarts.last < restarts.first) return false;
  const seconds attempt = (restarts.last - restarts.first) / (restarts.count - 1);
  const seconds quiet = evidence.now - restarts.last;
  const auto runs = [](const JobPod& pod) { return pod.is_live() && pod.phase == "Running"; };
  const bool is_between_attempts = evidence.lacks_pods() || std::ranges::none_of(evidence.pods, runs);
  return attempt < kLongestVainAttempt &&
         quiet < (is_between_attempts ? kLongestVainAttempt : 2 * attempt + minutes(1));
}

// "asr-2-x7k9p" may be a pod of "asr", or of another job called "asr-2".
bool IsOfAnotherJob(const Evidence& evidence, std::string_view pod) {
  const std::string resource = evidence.kind.info().resource();
  for (size_t dash = pod.find('-', evidence.job.name.size() + 1); dash != std::string_view::npos;
       dash = pod.find('-', dash + 1)) {
    if (evidence.job.context->Find({resource, evidence.job.namespace_name, pod.substr(0, dash)}).object) return true;
  }
  return false;
}

std::string_view PodOfEvent(const Field& event) { return event["involvedObject"]["name"].text(); }

bool TellsOfPreemption(const Field& event) { return Contains({"Preempted", "Preempting"}, event["reason"].text()); }

bool TellsOfDisruption(const Field& event) {
  const std::string_view reason = event["reason"].text();
  return TellsOfPreemption(event) || Contains({"Evicted", "Evict", "ScaleDown"}, reason) ||
         (reason == "TaintManagerEviction" && !Says(event["message"].text(), Sign::kEvictionIsCancelled));
}

// Returns when the first of the pods that are still there failed, or Time::max() if none has.
Time FirstFailureTime(const Evidence& evidence, Time after) {
  Time first = Time::max();
  for (const JobPod& pod : evidence.pods) {
    for (const JobPod::ContainerStatus& container : pod.containers) {
      const Field ended = container.status["state"]["terminated"];
      const Time at = ParseTime(ended["finishedAt"].text()).value_or(Time::max());
      if (ended["exitCode"].integer().value_or(0) != 0 && at >= after) first = std::min(first, at);
    }
  }
  return first;
}

std::optional<Cause> DeadlineOfChild(const Evidence& evidence) {
  for (const JobFamily::Member& member : evidence.family.members()) {
    if (member.resource != kBatchJobType.resource()) continue;
    const auto is_deadline = [](const Field& told) { return told["reason"].text() == kDeadlineReason; };
    if (!is_deadline(TrueCondition(member.object, "Failed")) &&
        std::ranges::none_of(evidence.family.EventsAbout(member.object), is_deadline)) {
      continue;
    }
    const auto set = std::ranges::find_if(evidence.job.deadlines, &Field::exists);
    return Cause{.rule = kDeadline,
                 .message = ReferenceTo(member.object) + " reached its deadline, which failed the job",
                 .fix = "raise activeDeadlineSeconds, which counts the wait for nodes too",
                 .outlook = Outlook::kFinal,
                 .field = set == evidence.job.deadlines.end() ? "" : PathInManifest(*set),
                 .objects = {ReferenceTo(member.object)},
                 .explains = {std::string(kDeadlineReason)}};
  }
  return std::nullopt;
}

// An eviction through the API leaves no Event. An operator that tidied up would have removed the other pods too.
std::optional<Cause> VanishedPodCause(const Evidence& evidence) {
  const auto is_between = [](const JobFamily::Member& member) {
    return member.resource != kPodType.plural && member.group_of == nullptr;
  };
  if (std::ranges::any_of(evidence.family.members(), is_between) || !evidence.family.Knows(kPodType.plural) ||
      std::ranges::none_of(evidence.pods, &JobPod::is_live) || std::ssize(evidence.pods) >= evidence.wanted_pods) {
    return std::nullopt;
  }
  std::map<const Role*, int64_t> present;
  for (const JobPod& pod : evidence.pods) ++present[pod.role];
  const auto lacking =
      std::ranges::find_if(evidence.job.roles, [&](const Role& role) { return present[&role] < role.replicas; });
  if (present.contains(nullptr) || lacking == evidence.job.roles.end()) return std::nullopt;
  return Cause{.rule = kEvicted,
               .message = fmt::format("a {} pod is gone while others still run, so it was evicted or deleted, as when "
                                      "a node is drained; the job failed for that ({})",
                                      Printable(lacking->name), Relay(evidence.state.message)),
               .fix = "run the job again from a checkpoint; under restartPolicy: OnFailure such a pod is made again",
               .outlook = Outlook::kFinal};
}

}  // namespace

bool TellsOfRestart(const Field& event) {
  const std::string_view reason = event["reason"].text();
  return reason == "RecreateGroup" || reason.ends_with("JobRestarting") ||
         (reason.starts_with("Restart") && reason.ends_with("FailurePolicyAction"));
}

// JobSet has `restarts`, Volcano `retryCount`, and a RayJob counts its attempts in `failed`.
int64_t RestartsInStatus(const Evidence& evidence) {
  int64_t most = 0;
  for (const Field& object : JobAndNamesake(evidence)) {
    const Field status = object["status"];
    for (const Field& count : {status["restarts"], status["retryCount"]})
      most = std::max(most, count.integer().value_or(0));
    if (status["jobDeploymentStatus"]) most = std::max(most, status["failed"].integer().value_or(0));
    for (const Field replicated : status["replicatedJobsStatus"].items()) {
      for (const Field count : replicated["jobRestarts"].items()) most = std::max(most, count.integer().value_or(0));
    }
  }
  return most;
}

std::optional<Cause> RestartLoopCause(const Evidence& evidence) {
  Time newest_pod;
  for (const JobPod& pod : evidence.pods) newest_pod = std::max(newest_pod, CreatedAt(pod.root));
  Restarts told = RestartsInEvents(evidence);
  // A recorder that has been busy holds its Events back for minutes.
  told.last = std::max(told.last, newest_pod);
  const int64_t counted = RestartsInStatus(evidence);
  Restarts kept = RestartsInFailedPods(evidence);
  kept.last = std::max(kept.last, newest_pod);
  const Restarts candidates[] = {told, kept, {counted, CreatedAt(evidence.job.root), told.last}};
  const Restarts* loop = std::ranges::find_if(candidates, [&](const Restarts& each) { return IsLoop(evidence, each); });
  if (loop == std::end(candidates)) return std::nullopt;

  Cause cause{.rule = kRestartLoop,
              .message = fmt::format("the job restarts over and over, {} times so far", std::max(loop->count, counted)),
              .fix = "read the log of the pod that fails, before it is replaced: `kubectl logs -f`",
              .objects = {ReferenceTo(evidence.job.root)},
              .since = loop->first};
  Field said = told.event;
  for (const Field& event : evidence.family.EventsAbout(evidence.job.root)) {
    if (TellsOfRestart(event)) cause.explains.emplace_back(event["reason"].text());
    if (event["reason"].text() == "ExitedWithCode") said = event;
  }
  if (const std::optional<Cause> failure = FirstFailure(evidence)) {
    cause.message += "; " + failure->message;
    cause.fix = failure->fix;
    cause.field = failure->field;
    cause.objects = failure->objects;
    cause.log = failure->log;
    return cause;
  }
  if (said) cause.message += "; its operator last said " + QuoteEvent(said);
  cause.message += PastTrouble(evidence);
  return cause;
}

std::optional<Cause> GonePodCause(const Evidence& evidence) {
  const std::span<const Field> events = evidence.family.events_of_gone_pods();
  if (events.empty()) return std::nullopt;
  Time attempt;
  for (const JobPod& pod : evidence.pods) {
    if (pod.is_scheduled()) attempt = std::max(attempt, CreatedAt(pod.root));
  }
  const auto first = std::ranges::find_if(events, [&](const Field& event) {
    return TellsOfDisruption(event) && TimeOfEvent(event) >= std::max(attempt, evidence.released.value_or(Time()));
  });
  if (first == events.end() || TimeOfEvent(*first) - seconds(1) > FirstFailureTime(evidence, attempt) ||
      IsOfAnotherJob(evidence, PodOfEvent(*first))) {
    return std::nullopt;
  }
  const bool is_preempted = TellsOfPreemption(*first);
  const std::string name = Printable(PodOfEvent(*first));
  return Cause{.rule = is_preempted ? kPreempted : kEvicted,
               .message = fmt::format("{} was {}, and is gone ({})", name, is_preempted ? "preempted" : "evicted",
                                      QuoteEvent(*first)),
               .fix = is_preempted ? "run the job again from a checkpoint, or with a higher priority"
                                   : "run the job again from a checkpoint",
               .outlook = Outlook::kFinal,
               .objects = {"Pod/" + name},
               .pods = 1,
               .since = TimeOfEvent(*first)};
}

std::optional<Cause> EarlierCauseOfEnd(const Evidence& evidence, const Cause& told) {
  if (Contains({kDeadline, kMarkedFailed}, told.rule)) return std::nullopt;
  if (std::optional<Cause> deadline = DeadlineOfChild(evidence)) return deadline;
  // With no pod left, nothing says which attempt an Event is of, so it must be close to the end.
  const std::optional<Time> ended = ParseTime(TrueCondition(evidence.job.root, "Failed")["lastTransitionTime"].text());
  std::optional<Cause> gone = GonePodCause(evidence);
  if (gone && !ended) return gone;
  if (gone && gone->since && ended) {
    const Time since = *gone->since;
    if (since <= *ended + seconds(1) && (!evidence.pods.empty() || *ended - since < kLongestBackOff)) return gone;
  }
  return told.rule == kFailed ? VanishedPodCause(evidence) : std::nullopt;
}

std::optional<Cause> UnreplacedPodCause(const Evidence& evidence) {
  std::optional<Cause> cause = FirstFailure(evidence);
  if (!cause) cause = GonePodCause(evidence);
  if (!cause) return std::nullopt;
  std::optional<Time> failed = cause->since;
  bool backs_off =
      evidence.kind.info().type() == kBatchJobType || !evidence.family.Of(kBatchJobType.resource()).empty();
  for (const JobPod& pod : evidence.pods) {
    if (pod.is_live() || pod.phase == "Succeeded") continue;
    // A pod's Ready condition changes when it fails, and the pod that is being deleted has until its timestamp.
    failed = std::max({failed, pod.created, ParseTime(pod.condition("Ready")["lastTransitionTime"].text()),
                       ParseTime(pod.root["metadata"]["deletionTimestamp"].text())});
    for (const JobPod::ContainerStatus& container : pod.containers)
      failed = std::max(failed, ParseTime(container.status["state"]["terminated"]["finishedAt"].text()));
    if (pod.owner_uid == evidence.job.root["metadata"]["uid"].text())
      backs_off = evidence.kind.info().type() == kBatchJobType;
  }
  cause->since = failed;
  cause->blame = Blame::kUnclear;
  cause->outlook = evidence.OutlookAfter(failed, backs_off ? kLongestBackOff : kTimeToWork);
  cause->message += cause->outlook == Outlook::kWaiting ? "; the operator has yet to replace it, or to fail the job"
                                                        : "; the operator has neither replaced it nor failed the job";
  if (cause->outlook != Outlook::kWaiting) cause->fix += "; then delete the job, and create it again";
  return cause;
}

std::string PastTrouble(const Evidence& evidence) {
  std::map<std::string_view, Time> scheduled;
  std::map<std::string_view, Time> started;
  Time last_start;
  for (const Field& event : evidence.family.events_of_gone_pods()) {
    if (event["reason"].text() == "Scheduled") scheduled[PodOfEvent(event)] = TimeOfEvent(event);
    if (event["reason"].text() == "Started") last_start = started[PodOfEvent(event)] = TimeOfEvent(event);
  }
  std::vector<Field> troubles;
  for (const Field& event : evidence.family.events_of_gone_pods()) {
    auto& progress = event["reason"].text() == "FailedScheduling" ? scheduled : started;
    const bool is_trouble = event["type"].text() == "Warning" || TellsOfDisruption(event);
    if (is_trouble && TimeOfEvent(event) > progress[PodOfEvent(event)]) troubles.push_back(event);
  }
  for (const Field& event : evidence.family.EventsAbout(evidence.job.root)) {
    if (Says(event["message"].text(), Sign::kRepeatsPodStatus) && TimeOfEvent(event) > last_start)
      troubles.push_back(event);
  }
  if (troubles.empty()) return {};
  // Most pods wait for a node for a moment, and of a failed pull only one Event has the error.
  const Field& telling = *std::ranges::max_element(troubles, {}, [](const Field& event) {
    return std::tuple(!Contains({"FailedScheduling", "Unschedulable"}, event["reason"].text()),
                      Says(event["message"].text(), Sign::kFailedImageFollows), TimeOfEvent(event));
  });
  if (telling["involvedObject"]["kind"].text() != kPodType.kind) return "; earlier it had " + QuoteEvent(telling);
  if (IsOfAnotherJob(evidence, PodOfEvent(telling))) return {};
  return fmt::format("; earlier its pod {} had {}", Printable(PodOfEvent(telling)), QuoteEvent(telling));
}

}  // namespace jobgate::stuck
