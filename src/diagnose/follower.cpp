#include "diagnose/follower.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace jobgate {
namespace {

// This leaves time for the rest of a file to be applied, and for a controller to notice.
constexpr std::chrono::seconds kPatienceForObjects{10};
// A node or a controller tries again by itself. A kubelet's first back-off is 10 s, and it looks as often.
constexpr std::chrono::seconds kPatienceForRetry{30};
// This counts from the start of the silence. A controller that restarts must first win its Lease again.
constexpr std::chrono::seconds kPatienceForSilence{60};
// A status that says Running may be behind the pods.
constexpr std::chrono::seconds kTimeToBelieveStatus{5};
// A pull that fails mostly does so sooner.
constexpr std::chrono::seconds kTimeToBelievePull{5};

// All that is wrong is that some controller has not acted.
bool IsSilence(const Cause& cause, const JobProgress& progress) {
  return Contains({stuck::kNoOperator, stuck::kNoScheduler}, cause.rule) ||
         (cause.rule == "stuck/no-workload" && cause.subject == progress.queue.queue) ||
         (cause.rule == stuck::kSuspended && cause.field.empty());
}

bool IsAboutPull(const Cause& cause) {
  return Contains({stuck::kImage, stuck::kRegistry}, cause.rule) && cause.outlook != Outlook::kFinal;
}

std::chrono::seconds PatienceWith(const Cause& cause, const JobProgress& progress, bool trusts_age) {
  if (IsSilence(cause, progress)) {
    const auto age = trusts_age ? progress.now - cause.since.value_or(progress.now) : std::chrono::seconds(0);
    return std::clamp(kPatienceForSilence - age, kPatienceForObjects, kPatienceForSilence);
  }
  // What another rule says of a manifest is a forecast, which pods may yet prove wrong.
  if (cause.outlook == Outlook::kFinal)
    return cause.rule.starts_with("stuck/") && cause.rule != stuck::kRefused ? std::chrono::seconds(0)
                                                                             : kPatienceForObjects;
  const bool is_tried_again =
      cause.evidence != Basis::kObjects || Contains({stuck::kRefused, stuck::kCrashLoop}, cause.rule);
  return is_tried_again ? kPatienceForRetry : kPatienceForObjects;
}

// While they only wait, these say no more than the phase does.
bool IsOrdinaryStep(const Cause& cause) {
  using namespace stuck;
  return cause.outlook == Outlook::kWaiting &&
         (Contains({kUnknown, kNoOperator, kNoScheduler, "stuck/no-workload", kWaitsForPeer, kPartialGang},
                   cause.rule) ||
          (cause.rule == kStarting && cause.subject.empty()));
}

std::string_view WordOfPhase(Phase phase) {
  constexpr std::string_view kWords[] = {"created", "queued",  "admitted",  "scheduling", "starting",
                                         "pulling", "running", "succeeded", "failed"};
  return kWords[static_cast<size_t>(phase)];
}

std::string PlainMessage(const Diagnosis& diagnosis, const JobProgress& progress) {
  switch (progress.phase) {
    case Phase::kQueued:
      return "the job waits in its queue";
    case Phase::kScheduling:
      return "the pods wait for nodes";
    case Phase::kStarting:
      return "every pod has a node";
    case Phase::kPulling:
      return "the nodes are pulling the images";
    default:
      return diagnosis.causes.empty() && !diagnosis.state.message.empty() ? Printable(diagnosis.state.message)
                                                                          : "the job has no pods yet";
  }
}

std::string RunningMessage(const Diagnosis& diagnosis, const JobProgress& progress) {
  int64_t running = 0;
  for (const RoleTally& role : diagnosis.roles) {
    for (const PodTally& tally : role.pods) running += tally.status == "Running" ? tally.count : 0;
  }
  std::string message =
      running == 0 ? "the job's status says so" : Count(running, "pod") + (running == 1 ? " runs" : " run");
  if (!diagnosis.causes.empty()) message += ", though " + diagnosis.causes.front().message;
  if (progress.deadline) {
    message +=
        fmt::format("; the deadline {} {}", progress.deadline > progress.now ? "is" : "was", WordDeadline(progress));
  }
  return message;
}

}  // namespace

void Follower::Tell(std::string_view word, const std::string& detail, std::string message, Step& step) {
  const std::string key = fmt::format("{} {}", word, detail);
  if (std::exchange(told_.key, key) != key) step.lines.push_back({word, std::move(message)});
}

// A job may pass through its queue between two looks, and that still gets a line.
void Follower::TellOfQueue(const JobProgress& progress, Step& step) {
  if (progress.preempted && progress.preempted != preempted_) {
    preempted_ = progress.preempted;
    told_ = {.admitted = progress.phase != Phase::kQueued && told_.admitted};
    step.lines.push_back({"preempted", WordPreemption(progress)});
  }
  if (progress.phase == Phase::kQueued) {
    if (told_.admitted) told_ = {};
    told_.queued = true;
  } else if (!told_.admitted && (progress.queue.admitted || (told_.queued && progress.phase > Phase::kScheduling))) {
    const std::string& queue = progress.queue.shared_queue;
    Tell("admitted", "", "by " + (queue.empty() ? "its queue" : queue), step);
    told_ = {.key = told_.key, .phase = Phase::kAdmitted, .admitted = true};
  }
}

void Follower::TellOfWait(const Diagnosis& diagnosis, const JobProgress& progress, Step& step) {
  const Cause* cause = diagnosis.causes.empty() ? nullptr : diagnosis.causes.data();
  const bool pulls_again = progress.pulls_since && progress.now - *progress.pulls_since >= kTimeToBelievePull;
  if (cause != nullptr && (IsOrdinaryStep(*cause) || (IsAboutPull(*cause) && pulls_again))) cause = nullptr;
  const bool is_queued = progress.phase == Phase::kQueued;
  // To one who may not read the queue, the same wait is unknown or not as the queue's latest words have it.
  const bool only_waits =
      cause == nullptr ||
      (is_queued && Contains({stuck::kQueueBusy, stuck::kUnknown}, cause->rule) && cause->blame == Blame::kNobody);
  const bool is_unknown = !only_waits && cause->outlook == Outlook::kUnknown;
  // Pods take their steps at different times, and the job's do not go back and forth with them.
  const bool is_news = told_.key.empty() || progress.phase > told_.phase || told_.was_trouble;
  if (cause == nullptr && !is_news && !is_queued) return;

  std::string message = cause != nullptr ? cause->message : PlainMessage(diagnosis, progress);
  const std::string place = WordPlace(progress.queue);
  if (!place.empty()) message = fmt::format("{}; {}", place, message);
  if (progress.waits_since && progress.now - *progress.waits_since >= std::chrono::seconds(5))
    message += fmt::format("; it has waited {}", WordTimeBetween(*progress.waits_since, progress.now));
  const size_t before = step.lines.size();
  Tell(is_unknown ? "unknown" : WordOfPhase(progress.phase), only_waits ? "" : cause->identity(), message, step);
  if (step.lines.size() == before && progress.queue.place && progress.queue.place != told_.place)
    step.lines.push_back({WordOfPhase(Phase::kQueued), place});
  if (progress.queue.place) told_.place = progress.queue.place;
  told_.phase = std::max(told_.phase, progress.phase);
  told_.was_trouble = is_unknown || (cause != nullptr && IsAboutPull(*cause));
}

void Follower::SeeRunning(const Diagnosis& diagnosis, const JobProgress& progress, Elapsed elapsed, Step& step) {
  const auto may_get_ready = [](const Cause& cause) {
    return cause.rule == stuck::kNotReady && cause.outlook == Outlook::kWaiting;
  };
  if (std::ranges::any_of(diagnosis.causes, may_get_ready)) {
    runs_since_.reset();
    const Cause& cause = *std::ranges::find_if(diagnosis.causes, may_get_ready);
    return Tell(WordOfPhase(Phase::kStarting), cause.identity(), cause.message, step);
  }
  const Elapsed since = runs_since_.value_or(elapsed);
  runs_since_ = since;
  const bool is_proven = diagnosis.makes_progress && diagnosis.causes.empty();
  if (!is_proven && elapsed - since < kTimeToBelieveStatus) return;
  Tell(WordOfPhase(Phase::kRunning), "", RunningMessage(diagnosis, progress), step);
  step.end = End::kWell;
}

void Follower::SeeBlocked(const Diagnosis& diagnosis, const JobProgress& progress, Elapsed elapsed, Step& step) {
  std::map<std::string, Elapsed> due;
  const Cause* first = nullptr;
  for (const Cause& cause : diagnosis.causes) {
    // A symptom has its root's outlook, and must not run out of patience before it.
    const bool is_symptom = Contains({stuck::kPartialGang, stuck::kWaitsForPeer, stuck::kStarting}, cause.rule);
    if (cause.outlook < Outlook::kNeedsAction || (first != nullptr && is_symptom)) continue;
    const auto known = due_.find(cause.identity());
    const Elapsed fresh = elapsed + PatienceWith(cause, progress, trusts_ages_);
    const Elapsed at = due[cause.identity()] = known == due_.end() ? fresh : std::min(known->second, fresh);
    if (first == nullptr) first = &cause;
    if (at > elapsed || step.end == End::kBlocked || (IsAboutPull(cause) && progress.pulls_since)) continue;
    ripe_ = cause.identity();
    step.end = End::kBlocked;
  }
  due_ = std::move(due);
  if (first == nullptr || step.end == End::kBlocked) return;
  if (IsAboutPull(*first) && progress.pulls_since) {
    if (progress.now - *progress.pulls_since >= kTimeToBelievePull) TellOfWait(diagnosis, progress, step);
    return;
  }
  const auto left = std::chrono::ceil<std::chrono::seconds>(due_[first->identity()] - elapsed);
  Tell("blocked", first->identity(), fmt::format("{}; giving that {} to change", first->message, FormatDuration(left)),
       step);
  told_.was_trouble = true;
}

Follower::Step Follower::See(const Diagnosis& diagnosis, const JobProgress& progress, Elapsed elapsed) {
  Step step;
  if (!uid_.empty() && uid_ != progress.uid) {
    *this = {};
    step.lines.push_back({"remade", "a new job has the name, and the watch follows that one"});
  }
  uid_ = progress.uid;
  gone_since_.reset();
  // Deleting a job ends its pods, which may fail it.
  const bool is_deleting = progress.is_deleting && progress.phase != Phase::kSucceeded;
  const bool is_blocked = BlockingCause(diagnosis) != nullptr && !(is_deleting && progress.phase == Phase::kFailed);
  if (!is_blocked) due_.clear();
  if (progress.phase != Phase::kRunning) runs_since_.reset();
  if (!is_deleting && progress.phase < Phase::kSucceeded) TellOfQueue(progress, step);

  if (is_deleting && !is_blocked) {
    Tell("deleting", "", "the job is being deleted", step);
  } else if (progress.phase == Phase::kSucceeded) {
    Tell(WordOfPhase(progress.phase), "", "the job has done its work", step);
    step.end = End::kWell;
  } else if (progress.phase == Phase::kFailed) {
    step.end = End::kFailed;
  } else if (is_blocked) {
    SeeBlocked(diagnosis, progress, elapsed, step);
  } else if (progress.phase == Phase::kRunning) {
    SeeRunning(diagnosis, progress, elapsed, step);
  } else {
    TellOfWait(diagnosis, progress, step);
  }
  return step;
}

Follower::Step Follower::SeeNoJob(Elapsed elapsed) {
  Step step;
  const Elapsed since = gone_since_.value_or(elapsed);
  gone_since_ = since;
  Tell("deleting", "gone",
       fmt::format("the job is gone; giving it {} to be made again", FormatDuration(kPatienceForObjects)), step);
  if (elapsed - since >= kPatienceForObjects) step.end = End::kDeleted;
  return step;
}

bool Follower::IsConfirmedBy(const Diagnosis& diagnosis, const JobProgress& progress) const {
  // A log gives a crash another rule.
  const auto is_it = [this](const Cause& cause) {
    return cause.outlook >= Outlook::kNeedsAction && (cause.identity() == ripe_ || cause.evidence == Basis::kLog);
  };
  return progress.uid == uid_ && BlockingCause(diagnosis) != nullptr && std::ranges::any_of(diagnosis.causes, is_it);
}

void Follower::StartPatienceOver() {
  due_.clear();
  runs_since_.reset();
  gone_since_.reset();
  trusts_ages_ = false;
}

}  // namespace jobgate
