#include "diagnose/progress.h"

#include <algorithm>

#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "engine/run_clock.h"

namespace jobgate {
namespace {

// Events have their times in whole seconds, so a failure in the same second may be the later.
std::optional<Time> StartOfPull(const JobPod& pod) {
  const Field pulling = pod.LatestEvent({"Pulling"});
  if (!pulling || pod.phase == "Running") return std::nullopt;
  const Field failed = pod.LatestEvent({"Failed", "BackOff"});
  const Field pulled = pod.LatestEvent({"Pulled"});
  const Time start = TimeOfEvent(pulling);
  const bool has_ended = (failed && TimeOfEvent(failed) >= start) || (pulled && TimeOfEvent(pulled) >= start);
  return has_ended ? std::nullopt : std::optional(start);
}

Phase PhaseOf(const stuck::Evidence& evidence, const Diagnosis& diagnosis, const JobProgress& progress) {
  const State state = diagnosis.state.state;
  if (IsTerminal(state)) return state == State::kSucceeded ? Phase::kSucceeded : Phase::kFailed;
  const bool has_causes = !diagnosis.causes.empty();
  // The pods of an evicted job run on for a moment.
  if (diagnosis.makes_progress && !progress.queue.evicted) return Phase::kRunning;
  if (progress.queue.waits || (has_causes && diagnosis.causes.front().rule == stuck::kQueueBusy)) return Phase::kQueued;
  if (state == State::kRunning && !has_causes) return Phase::kRunning;
  if (std::ranges::none_of(evidence.pods, &JobPod::is_live))
    return progress.queue.admitted ? Phase::kAdmitted : Phase::kCreated;
  const auto lacks_node = [](const JobPod& pod) { return pod.is_live() && !pod.is_scheduled(); };
  if (std::ranges::any_of(evidence.pods, lacks_node)) return Phase::kScheduling;
  return progress.pulls_since ? Phase::kPulling : Phase::kStarting;
}

std::optional<Time> StartOfWait(const stuck::Evidence& evidence, const JobProgress& progress) {
  if (progress.queue.waits) return progress.queue.evicted ? progress.queue.evicted : evidence.released;
  // A job that has lost its pods waits only since it got new ones.
  std::optional<Time> first_pod;
  for (const JobPod& pod : evidence.pods) {
    if (pod.is_live() && pod.phase != "Running" && (!first_pod || pod.created < first_pod)) first_pod = pod.created;
  }
  if (first_pod) return std::max(evidence.released, first_pod);
  const bool has_had_pods = !evidence.pods.empty() || !evidence.family.events_of_gone_pods().empty();
  const bool is_new = evidence.state.state == State::kPending && !has_had_pods && !evidence.runs_on_a_schedule();
  return is_new ? evidence.released : std::nullopt;
}

// The scheduler's Event says for which pod, and anyone who may read the job may read that. But only a pod that the
// caller could look up is named.
void FindPreemptionOfPod(const stuck::Evidence& evidence, JobProgress& progress) {
  Field latest;
  const auto look_at = [&](std::span<const Field> events) {
    for (const Field& event : events) {
      if (event["reason"].text() == "Preempted" && (!latest || TimeOfEvent(event) >= TimeOfEvent(latest)))
        latest = event;
    }
  };
  look_at(evidence.family.events_of_gone_pods());
  for (const JobPod& pod : evidence.pods) look_at(pod.events);
  if (!latest || TimeOfEvent(latest) < evidence.released) return;
  const Time time = TimeOfEvent(latest);
  // A later pod of the job has had a node, so this is not why the job waits or has failed.
  const auto came_after = [time](const JobPod& pod) { return pod.is_scheduled() && pod.created >= time; };
  if (std::ranges::any_of(evidence.pods, came_after)) return;
  progress.preempted = time;
  const std::string_view where = latest["related"]["namespace"].text();
  const std::string_view name = latest["related"]["name"].text();
  if (where.empty() || name.empty() || latest["related"]["kind"].text() != kPodType.kind) return;
  const std::string pod = "Pod/" + Printable(Shorten(name, 100));
  if (where == evidence.job.namespace_name) {
    progress.preemptor = pod;
    return;
  }
  const Lookup found = evidence.job.context->Find({kPodType.plural, where, name});
  progress.preemptor = found.object ? fmt::format("{} in {}", pod, Printable(where)) : "a pod of another namespace";
}

// Several programs may each end a job, and the earliest does.
std::optional<Time> DeadlineOf(const stuck::Evidence& evidence, std::optional<Time> earliest) {
  const auto count = [&earliest](std::optional<Time> start, std::optional<int64_t> seconds) {
    if (!start || !seconds || *seconds <= 0 || *seconds > INT32_MAX) return;
    const Time end = *start + std::chrono::seconds(*seconds);
    earliest = std::min(earliest.value_or(end), end);
  };
  const Workload& job = evidence.job;
  if (evidence.runs_on_a_schedule()) return earliest;
  // An operator counts its own field from the job's startTime, with any wait for nodes.
  for (const Field& own : {job.root["spec"], job.root["spec"]["runPolicy"]})
    count(ParseTime(job.root["status"]["startTime"].text()), own["activeDeadlineSeconds"].integer());
  const std::optional<RunClock> clock = ReadRunClock(evidence.kind, job);
  if (clock && clock->running) count(clock->at - clock->earlier, evidence.kind.stopping()->ReadDeadline(job));
  return earliest;
}

std::string Ordinal(int64_t number) {
  constexpr const char* kEndings[] = {"th", "st", "nd", "rd"};
  const bool is_regular = number % 10 > 3 || number % 100 / 10 == 1;
  return fmt::format("{}{}", number, kEndings[is_regular ? 0 : number % 10]);
}

}  // namespace

const Cause* BlockingCause(const Diagnosis& diagnosis) {
  const auto found =
      std::ranges::find_if(diagnosis.causes, [](const Cause& cause) { return cause.outlook >= Outlook::kNeedsAction; });
  return found == diagnosis.causes.end() || diagnosis.makes_progress ? nullptr : &*found;
}

JobProgress ProgressOf(const Kind& kind, const Workload& job, const JobFamily& family, const Diagnosis& diagnosis,
                       const ApiReader& ask) {
  stuck::Evidence evidence(kind, job, family, diagnosis.state);
  evidence.may_name_others = true;
  JobProgress progress{.uid = std::string(job.root["metadata"]["uid"].text()),
                       .now = evidence.now,
                       .is_deleting = job.root["metadata"]["deletionTimestamp"].exists()};
  for (const QueueSystem* system : QueueSystems()) {
    if (IsTerminal(diagnosis.state.state)) break;
    if (std::optional<QueueStanding> standing = system->StandingOf(evidence, ask))
      progress.queue = *std::move(standing);
  }
  for (const JobPod& pod : evidence.pods) {
    const std::optional<Time> start = pod.is_live() ? StartOfPull(pod) : std::nullopt;
    if (start && (!progress.pulls_since || start < progress.pulls_since)) progress.pulls_since = start;
  }
  progress.phase = PhaseOf(evidence, diagnosis, progress);

  if (progress.queue.was_preempted) {
    progress.preempted = progress.queue.evicted;
    progress.preemptor = progress.queue.preemptor;
  } else if (progress.phase != Phase::kRunning && progress.phase != Phase::kSucceeded) {
    FindPreemptionOfPod(evidence, progress);
  }
  if (progress.phase == Phase::kRunning) progress.deadline = DeadlineOf(evidence, progress.queue.deadline);
  if (BlockingCause(diagnosis) != nullptr || progress.is_deleting) {
    progress.queue.place.reset();
  } else if (progress.phase < Phase::kRunning) {
    progress.waits_since = StartOfWait(evidence, progress);
  }
  return progress;
}

std::string WordTimeBetween(Time from, Time to) {
  const std::chrono::seconds span = std::max(to - from, std::chrono::seconds(0));
  return FormatDuration(span < std::chrono::hours(1) ? span : std::chrono::floor<std::chrono::minutes>(span));
}

std::string WordPlace(const QueueStanding& standing) {
  return standing.place ? fmt::format("{} in {}", Ordinal(*standing.place), standing.shared_queue) : "";
}

std::string WordPreemption(const JobProgress& progress) {
  if (!progress.preempted) return {};
  return fmt::format("{} ago{}{}", WordTimeBetween(*progress.preempted, progress.now),
                     progress.preemptor.empty() ? "" : ", for ", progress.preemptor);
}

std::string WordDeadline(const JobProgress& progress) {
  if (!progress.deadline) return {};
  return *progress.deadline > progress.now ? "in " + WordTimeBetween(progress.now, *progress.deadline)
                                           : WordTimeBetween(*progress.deadline, progress.now) + " ago";
}

}  // namespace jobgate
