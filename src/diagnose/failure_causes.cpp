#include <algorithm>
#include <set>
#include <tuple>

#include "base/masking.h"
#include "base/numbers.h"
#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "diagnose/logs/node_health.h"
#include "diagnose/logs/run_cause.h"
#include "job/totals.h"

namespace jobgate::stuck {
namespace {

// Times are whole seconds, on the clocks of different nodes.
constexpr std::chrono::seconds kClockSlack{1};
// The kubelet forgets a container's crashes once it has run this long.
constexpr std::chrono::minutes kHealthyRun{10};
constexpr int64_t kRestartsOfALoop = 3;
constexpr int64_t kKilled = 137;
constexpr int64_t kTerminated = 143;

// Describes one end of one pod or container.
struct PodFailure {
  // The more telling come first.
  enum class How { kOutOfMemory, kPreempted, kEvicted, kDeadline, kExit, kSignal };

  std::string pod_name;
  const JobPod* pod = nullptr;  // Null if it is gone.
  How how = How::kExit;
  Time at = Time::max();
  std::string_view container;
  int64_t exit_code = 0;
  std::string_view detail;
  bool detail_is_log = false;  // The kubelet may have copied it from the end of the log.
  bool previous = false;

  // Its status says what ended it, where an exit code says only that it ended.
  bool is_disruption() const { return how < How::kExit; }
};

PodFailure::How HowOfExit(int64_t code) {
  return code == kKilled || code == kTerminated ? PodFailure::How::kSignal : PodFailure::How::kExit;
}

std::optional<PodFailure> FailureOfContainer(const JobPod& pod, const JobPod::ContainerStatus& container,
                                             bool previous) {
  const Field ended = container.status[previous ? "lastState" : "state"]["terminated"];
  const int64_t code = ended["exitCode"].integer().value_or(0);
  const bool out_of_memory = ended["reason"].text() == "OOMKilled";
  if (code == 0 && !out_of_memory) return std::nullopt;
  // A sidecar is killed when its pod's work is done.
  if (container.is_sidecar() && !out_of_memory && pod.has_ended()) return std::nullopt;
  const bool may_copy_log = container.spec["terminationMessagePolicy"].text() == "FallbackToLogsOnError" &&
                            !Contains({"StartError", "ContainerCannotRun"}, ended["reason"].text());
  return PodFailure{.pod_name = std::string(pod.name),
                    .pod = &pod,
                    .how = out_of_memory ? PodFailure::How::kOutOfMemory : HowOfExit(code),
                    .at = ParseTime(ended["finishedAt"].text()).value_or(Time::max()),
                    .container = container.name,
                    .exit_code = code,
                    .detail = ended["message"].text(),
                    .detail_is_log = may_copy_log,
                    // While it backs off, the failed run is still the one whose log is served.
                    .previous = previous && !container.waiting()};
}

// Returns what was done to the pod from outside, which is why its containers ended.
std::optional<PodFailure> Disruption(const JobPod& pod) {
  using How = PodFailure::How;
  const Field condition = pod.condition("DisruptionTarget");
  const bool targeted = condition["status"].text() == "True";
  const std::string_view reason = pod.root["status"]["reason"].text();
  if (!targeted && (pod.phase != "Failed" || reason.empty())) return std::nullopt;
  const bool preempted = reason == "Preempting" || (targeted && Mentions(condition["reason"].text(), "Preempt"));
  const Field message = pod.root["status"]["message"];
  PodFailure failure{.pod_name = std::string(pod.name),
                     .pod = &pod,
                     .how = preempted ? How::kPreempted : How::kEvicted,
                     .detail = (message ? message : condition["message"]).text()};
  if (reason == "DeadlineExceeded") failure.how = How::kDeadline;
  if (failure.detail.empty()) failure.detail = targeted ? condition["reason"].text() : reason;
  if (targeted) failure.at = ParseTime(condition["lastTransitionTime"].text()).value_or(Time::max());
  // Its node turned it away.
  if (!targeted && pod.containers.empty()) failure.at = pod.created.value_or(Time::max());
  return failure;
}

std::optional<PodFailure> FailureOfPod(const JobPod& pod) {
  std::optional<PodFailure> first;
  for (const JobPod::ContainerStatus& container : pod.containers) {
    for (const bool previous : {true, false}) {
      // It timed out, and then found its peer.
      if (previous && container.init && container.status["state"]["terminated"]["exitCode"].integer() == 0) continue;
      std::optional<PodFailure> failure = FailureOfContainer(pod, container, previous);
      if (failure && (!first || std::tie(failure->at, failure->how) < std::tie(first->at, first->how))) {
        first = std::move(failure);
      }
    }
  }
  std::optional<PodFailure> disruption = Disruption(pod);
  if (!disruption) return first;
  if (first && disruption->at != Time::max() && first->at < disruption->at - kClockSlack) return first;
  if (first) disruption->at = std::min(disruption->at, first->at);
  return disruption;
}

// Returns the first to end of the containers that have failed and not been restarted.
std::optional<PodFailure> StandingFailure(const JobPod& pod) {
  std::optional<PodFailure> first;
  for (const JobPod::ContainerStatus& container : pod.containers) {
    if (container.init) continue;
    std::optional<PodFailure> failure = FailureOfContainer(pod, container, /*previous=*/false);
    if (failure && (!first || failure->at < first->at)) first = std::move(failure);
  }
  return first;
}

// An operator that deletes a failed pod may leave "Pod: NAMESPACE.NAME exited with code N".
void AddFailuresOfDeletedPods(const Evidence& evidence, std::vector<PodFailure>& failures) {
  std::set<std::string, std::less<>> known;
  for (const PodFailure& failure : failures) known.insert(failure.pod_name);
  for (const Field& event : evidence.family.EventsAbout(evidence.job.root)) {
    const std::string_view message = event["message"].text();
    const std::string_view name = TextAfter(SaidAfter(message, Sign::kExitedPodFollows, " "), ".", " ");
    const std::string_view number = SaidAfter(message, Sign::kExitCodeFollows, " ");
    const int64_t code = ParseWholly<int64_t>(number.substr(0, number.find_first_not_of("-0123456789"))).value_or(0);
    if (code == 0 || name.empty() || !known.emplace(name).second) continue;
    // The event is repeated for as long as the pod is there.
    const Time at = ParseTime(event["metadata"]["creationTimestamp"].text()).value_or(Time::max());
    failures.push_back({.pod_name = std::string(name),
                        .how = HowOfExit(code),
                        .at = std::min(at, TimeOfEvent(event)),
                        .exit_code = code});
  }
}

std::string_view MeaningOfExitCode(int64_t code) {
  switch (code) {
    case 126:
      return " (the command is not executable)";
    case 127:
      return " (no such command)";
    case 134:
      return " (it aborted)";
    case kKilled:
      return " (it was killed, and not for its own memory limit)";
    case 139:
      return " (a segmentation fault)";
    case kTerminated:
      return " (it was told to stop)";
    default:
      return "";
  }
}

// The message continues the pod's name.
Cause CauseOfFailure(const Evidence& evidence, const PodFailure& failure) {
  using How = PodFailure::How;
  Cause cause{.outlook = Outlook::kFinal, .objects = {"Pod/" + Printable(failure.pod_name)}, .pods = 1};
  if (failure.pod == nullptr) cause.evidence = Basis::kMessage;
  const Field written = failure.pod == nullptr ? Field() : failure.pod->WrittenContainer(failure.container);
  const std::string container = failure.container.empty() ? "it" : "its container " + Quote(failure.container);
  // What the server says goes into Events, which more people read and keep than may read the pod.
  const bool is_withheld = failure.detail_is_log && !evidence.may_name_others;
  const std::string said = is_withheld ? "`jobgate why` quotes its log" : Relay(failure.detail);
  const std::string detail = failure.detail.empty() ? "" : ": " + said;
  if (failure.pod != nullptr && !failure.container.empty()) {
    cause.log = LogSource{failure.pod_name, std::string(failure.container), failure.previous};
  }
  if (failure.how == How::kOutOfMemory) {
    const auto status = std::ranges::find(failure.pod->containers, failure.container, &JobPod::ContainerStatus::name);
    const Field limit = status->spec["resources"]["limits"]["memory"];
    cause.rule = kOutOfMemory;
    cause.message = fmt::format("{} ran out of memory (OOMKilled){}", container,
                                limit ? " at its limit of " + Relay(limit.text()) : "");
    cause.fix = "raise the container's memory, or use less, as with fewer data loader workers";
    cause.field = written ? PathInManifest(written["resources"]["limits"]["memory"]) : "";
  } else if (failure.how == How::kPreempted) {
    cause.rule = kPreempted;
    cause.message = "it was preempted" + detail;
    cause.fix = "run the job again from a checkpoint, or with a higher priority";
  } else if (failure.how == How::kEvicted) {
    cause.rule = kEvicted;
    cause.message = "it was evicted" + detail;
    cause.fix = "run the job again; if the node ran short of memory or disk, request as much as the pod uses";
  } else if (failure.how == How::kDeadline) {
    cause.rule = kDeadline;
    cause.message = "it reached its own deadline" + detail;
    cause.fix = "raise the pod's activeDeadlineSeconds";
    if (failure.pod->role != nullptr) cause.field = PathInManifest(failure.pod->role->spec["activeDeadlineSeconds"]);
  } else {
    cause.rule = kExitCode;
    cause.subject = std::to_string(failure.exit_code);
    cause.message = fmt::format("{} exited with code {}{}{}", container, failure.exit_code,
                                MeaningOfExitCode(failure.exit_code), detail);
    cause.fix = !cause.log ? "the pod is gone, so look for its log wherever the cluster keeps them"
                           : fmt::format("read its log: `kubectl logs -n {} {} -c {}{}`",
                                         Printable(evidence.job.namespace_name), Printable(failure.pod_name),
                                         Printable(failure.container), failure.previous ? " --previous" : "");
    const bool no_command = failure.exit_code == 126 || failure.exit_code == 127;
    if (written && no_command) cause.field = PathInManifest(written["command"]);
  }
  return cause;
}

// Returns what the logs say of `failures`, if they may be read. If they lead to a disruption, `root` becomes that.
std::optional<Cause> CauseInLogs(const Evidence& evidence, std::span<const PodFailure> failures,
                                 const PodFailure*& root) {
  if (evidence.logs == nullptr) return std::nullopt;
  std::vector<logs::FailedPod> failed;
  for (const PodFailure& failure : failures) {
    failed.push_back({.name = failure.pod_name, .pod = failure.pod, .container = failure.container});
    if (failure.is_disruption()) failed.back().disrupted = std::min(failure.at, evidence.now);
  }
  logs::RunFailure found = logs::ExplainRun(evidence, *evidence.logs, failed);
  if (found.disrupted != nullptr) root = &*std::ranges::find(failures, found.disrupted, &PodFailure::pod);
  return std::move(found.cause);
}

void BlameNodeOfExit(const Evidence& evidence, const PodFailure& failure, Cause& cause) {
  if (failure.pod != nullptr && !failure.is_disruption())
    logs::BlameUnhealthyNode(evidence, *failure.pod, std::min(failure.at, evidence.now), cause);
}

// `failures` has one for each pod, and is not empty.
Cause CauseOfFirst(const Evidence& evidence, std::vector<PodFailure> failures) {
  std::ranges::stable_sort(failures, {}, &PodFailure::at);
  const Time earliest = failures.front().at;
  const auto later =
      std::ranges::find_if(failures, [&](const PodFailure& failure) { return failure.at - kClockSlack > earliest; });
  // Only a lack of memory or a disruption tells enough to outweigh a failure that came a second sooner.
  const auto weight = [](const PodFailure& failure) {
    return std::tuple(std::min(failure.how, PodFailure::How::kExit), failure.at, failure.how);
  };
  const PodFailure* root = &*std::ranges::min_element(failures.begin(), later, {}, weight);
  if (std::optional<Cause> logged = CauseInLogs(evidence, failures, root)) return *std::move(logged);
  const PodFailure& first = *root;
  const int64_t ties = std::count_if(failures.begin(), later, [&](const PodFailure& failure) {
    return &failure != &first && weight(failure) == weight(first);
  });
  const int64_t followers = std::ssize(failures) - 1 - ties;

  Cause cause = CauseOfFailure(evidence, first);
  cause.message =
      fmt::format("{} failed{}: {}", Printable(first.pod_name), failures.size() > 1 ? " first" : "", cause.message);
  if (ties > 0)
    cause.message += fmt::format("; {} failed in the same second, and may have been first", Count(ties, "other pod"));
  if (followers > 0) cause.message += fmt::format("; {} followed", Count(followers, "other pod"));
  BlameNodeOfExit(evidence, first, cause);
  constexpr size_t kMostTiesNamed = 10;
  for (auto other = failures.begin(); other != later && cause.objects.size() < kMostTiesNamed; ++other) {
    if (&*other != &first && weight(*other) == weight(first))
      cause.objects.push_back("Pod/" + Printable(other->pod_name));
  }
  return cause;
}

bool KeepsFailing(const Evidence& evidence, const JobPod& pod, const JobPod::ContainerStatus& container) {
  if (WaitsForPeer(pod, container)) return false;
  const int64_t restarts = container.status["restartCount"].integer().value_or(0);
  const Field state = container.status["state"];
  if (state["waiting"]["reason"].text() == "CrashLoopBackOff") return true;
  if (restarts > 0 && state["terminated"]["exitCode"].integer().value_or(0) != 0) return true;
  const Field last = container.status["lastState"]["terminated"];
  const auto started = ParseTime(state["running"]["startedAt"].text());
  const auto last_started = ParseTime(last["startedAt"].text());
  const auto last_ended = ParseTime(last["finishedAt"].text());
  if (restarts < kRestartsOfALoop || !started || !last_started || !last_ended || last["exitCode"].integer() == 0) {
    return false;
  }
  // It has yet to get clearly further than last time.
  const std::chrono::seconds last_run = *last_ended - *last_started;
  return last_run < kHealthyRun && evidence.now - *started < last_run + std::chrono::minutes(1);
}

// A service mesh may put its own container first in the pod, so the template decides.
std::string_view FirstContainer(const JobPod& pod) {
  return (pod.role != nullptr ? pod.role->spec : pod.root["spec"])["containers"].item(0)["name"].text();
}

Cause CauseInFailedStatus(const Evidence& evidence) {
  const JobState& state = evidence.state;
  Cause cause{
      .rule = kFailed,
      .message = fmt::format("the job failed ({}){}{}", Relay(state.reason), state.message.empty() ? "" : ": ",
                             Relay(state.message)),
      .fix = evidence.family.Knows(kPodType.plural)
                 ? "no failed pod is left to tell more; to keep them next time, have the operator leave its pods"
                 : "its pods were not read; they may tell more",
      .outlook = Outlook::kFinal};
  const bool by_reason = Mentions(state.reason, kDeadlineReason);
  if (by_reason || Says(state.message, Sign::kPastDeadline)) {
    if (!by_reason) cause.evidence = Basis::kMessage;
    cause.rule = kDeadline;
    cause.message = "the job reached its deadline: " + Relay(state.message.empty() ? state.reason : state.message);
    cause.fix = "raise the deadline, or continue from a checkpoint in a new job";
    const auto set = std::ranges::find_if(evidence.job.deadlines, &Field::exists);
    if (set != evidence.job.deadlines.end()) cause.field = PathInManifest(*set);
  } else if (WasStopped(state) || state.reason == kMarkedFailedReason) {
    cause.rule = kMarkedFailed;
    cause.message = Relayed(OnOneLine(state.message), 2000);
    cause.fix = "correct that, then delete the job and create it again";
  }
  return cause;
}

}  // namespace

bool Crashes(const Evidence& evidence, const JobPod& pod) {
  return std::ranges::any_of(pod.containers,
                             [&](const auto& container) { return KeepsFailing(evidence, pod, container); });
}

bool MainContainersRun(const Evidence& evidence, const JobPod& pod) {
  const auto uses_gpus = [](const JobPod::ContainerStatus& container) {
    const ResourceList limits(container.spec["resources"]["limits"]);
    return !container.init && std::ranges::any_of(limits, [](const auto& limit) { return IsGpuResource(limit.first); });
  };
  const bool by_gpus = std::ranges::any_of(pod.containers, uses_gpus);
  bool found = false;
  for (const JobPod::ContainerStatus& container : pod.containers) {
    if (by_gpus ? !uses_gpus(container) : container.init || container.name != FirstContainer(pod)) continue;
    if (!container.status["state"]["running"] || KeepsFailing(evidence, pod, container)) return false;
    found = true;
  }
  return found;
}

Cause CrashCause(const Evidence& evidence, std::span<const JobPod* const> crashing) {
  std::vector<PodFailure> failures;
  int64_t restarts = 0;
  for (const JobPod* pod : crashing) {
    std::optional<PodFailure> failure;
    for (const JobPod::ContainerStatus& container : pod->containers) {
      if (!KeepsFailing(evidence, *pod, container)) continue;
      restarts = std::max(restarts, container.status["restartCount"].integer().value_or(0));
      if (!failure) failure = FailureOfContainer(*pod, container, !container.status["state"]["terminated"]);
      // Under restartPolicy: Always, even an exit with 0 is a crash.
      if (!failure) failure = PodFailure{.pod_name = std::string(pod->name), .pod = pod, .container = container.name};
    }
    if (failure) failures.push_back(*std::move(failure));
  }
  // Each pod backs off by itself, so the times of the latest crashes do not say which came first.
  const PodFailure* root = &*std::ranges::min_element(failures, {}, [](const PodFailure& failure) {
    return std::tuple(failure.how, failure.exit_code == 1, failure.at);
  });
  const std::optional<Cause> logged = CauseInLogs(evidence, failures, root);
  const PodFailure& telling = *root;
  Cause cause = logged ? *logged : CauseOfFailure(evidence, telling);
  if (!logged) {
    cause.message = fmt::format("in {}, {}", Printable(telling.pod_name), cause.message);
    BlameNodeOfExit(evidence, telling, cause);
  }
  cause.message = fmt::format("{} of {} cannot stay up, after {}: {}", crashing.size(),
                              Count(std::ranges::count_if(evidence.pods, &JobPod::is_live), "pod"),
                              Count(restarts, "restart"), cause.message);
  // Where the pods only miss a peer, another cause may say why that one does not run.
  if (Contains({kExitCode, logs::kSilentRank, logs::kLostPeer}, cause.rule)) cause.rule = kCrashLoop;
  cause.subject.clear();
  cause.outlook = cause.rule == kOutOfMemory ? Outlook::kFinal : Outlook::kNeedsAction;
  // A program crashes, and even fills its memory, when a service that it needs is down, and no object shows that.
  cause.blame = Blame::kUnclear;
  cause.pods = std::ssize(crashing);
  cause.since = telling.pod->created;
  return cause;
}

bool OutlivesAFailure(const Evidence& evidence, const JobPod& pod) {
  return pod.phase == "Running" && StandingFailure(pod) && !Crashes(evidence, pod);
}

// The kubelet takes a moment to end such a pod, and never does while another of its containers runs.
Cause OutlivedFailureCause(const Evidence& evidence, std::span<const JobPod* const> pods) {
  std::vector<PodFailure> failures;
  for (const JobPod* pod : pods) {
    if (std::optional<PodFailure> failure = StandingFailure(*pod)) failures.push_back(*std::move(failure));
  }
  const Time first = std::ranges::min(failures, {}, &PodFailure::at).at;
  Cause cause = CauseOfFirst(evidence, std::move(failures));
  const bool works_on = std::ranges::all_of(pods, [&](const JobPod* pod) { return MainContainersRun(evidence, *pod); });
  cause.message += "; its pod has not ended, and will not while another of its containers runs";
  cause.outlook = works_on || first == Time::max() ? Outlook::kWaiting : evidence.OutlookAfter(first, kTimeToWork);
  cause.blame = Blame::kUnclear;
  if (first != Time::max()) cause.since = first;
  return cause;
}

std::optional<Cause> FirstFailure(const Evidence& evidence) {
  std::vector<PodFailure> failures;
  for (const JobPod& pod : evidence.pods) {
    if (pod.phase == "Succeeded" || (pod.is_live() && evidence.state.state != State::kFailed)) continue;
    if (std::optional<PodFailure> failure = FailureOfPod(pod)) failures.push_back(*std::move(failure));
  }
  if (evidence.state.state == State::kFailed) AddFailuresOfDeletedPods(evidence, failures);
  if (failures.empty()) return std::nullopt;
  return CauseOfFirst(evidence, std::move(failures));
}

Cause CauseOfEnd(const Evidence& evidence) {
  Cause told = CauseInFailedStatus(evidence);
  // The pods of a job that was ended from outside were killed for that.
  if (told.rule != kFailed) return told;
  return FirstFailure(evidence).value_or(told);
}

}  // namespace jobgate::stuck
