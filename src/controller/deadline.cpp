#include <algorithm>
#include <chrono>
#include <optional>

#include <fmt/core.h>

#include "controller/job_pods.h"
#include "controller/steps.h"
#include "engine/run_clock.h"

namespace jobgate {
namespace {

// Past this, a job that has ended is left alone, or every new leader would ask about each one that is still stored.
constexpr std::chrono::hours kLeftoverWindow{24};

// Spares the API server, where many jobs with short deadlines wait for long.
constexpr std::chrono::seconds kShortestPodLookGap{30};

// Returns nothing if no deadline is running out now, and a negative time once it is past.
std::optional<std::chrono::seconds> TimeLeft(const JobPass& pass) {
  const std::optional<std::chrono::seconds> deadline = EnforcedDeadline(pass.kind(), pass.job(), pass.settings());
  const std::optional<RunClock> clock = deadline ? ReadRunClock(pass.kind(), pass.job()) : std::nullopt;
  if (!clock) return std::nullopt;
  const std::chrono::seconds left = *deadline - clock->Elapsed(pass.job().context->Now());
  return clock->running || left.count() <= 0 ? std::optional(left) : std::nullopt;
}

bool HasUnfinishedPods(JobPass& pass) {
  if (PodSelectorOf(pass).empty()) return true;
  const PodSample sample = SampleUnfinishedPods(pass);
  return pass.Check(sample.response) && !sample.pods.empty();
}

// Returns since when one of the job's pods has had a node, or nothing if none has, or the API server does not say.
std::optional<Time> FirstPlacement(JobPass& pass) {
  const PodSample sample = SampleUnfinishedPods(pass, ",spec.nodeName!=");
  std::optional<Time> first;
  for (const Json& object : sample.pods) {
    const Tree tree(object);
    const Field pod = tree.root();
    if (pod["metadata"]["deletionTimestamp"]) continue;
    Time placed = CreationTime(pod);
    const Field status = pod["status"];
    for (const Field& time :
         {status["startTime"], status["conditions"].find("type", "PodScheduled")["lastTransitionTime"]})
      placed = std::max(placed, ParseTime(time.text()).value_or(placed));
    first = std::min(first.value_or(placed), placed);
  }
  return first;
}

// A pod that stays in an init container, or is never ready, holds its GPUs while the job's status reads as if it
// waited. So the pods of a job whose clock stands still are asked, once they could have used up its deadline.
bool PodsHaveRunFor(JobPass& pass, std::chrono::seconds deadline) {
  if (pass.kind().stopping()->IsSuspended(pass.job()) || PodSelectorOf(pass).empty()) return false;
  const RunClock clock = ReadRunClock(pass.kind(), pass.job()).value_or(RunClock{.at = CreationTime(pass.job().root)});
  const Time now = pass.job().context->Now();
  const std::chrono::seconds left = deadline - clock.earlier;
  Time due = std::max(clock.at + left, pass.notes().next_pod_look);
  if (due <= now) {
    const std::optional<Time> placed = FirstPlacement(pass);
    due = placed ? std::max(*placed, clock.at) + left : now + std::max(left, kShortestPodLookGap);
    if (due <= now) return true;
    pass.PutOffPodLook(due);
  }
  pass.LookAgainIn(due - now);
  return false;
}

// Asks for another look at the time when that may change.
bool HasRunForDeadline(JobPass& pass) {
  const std::optional<std::chrono::seconds> deadline = EnforcedDeadline(pass.kind(), pass.job(), pass.settings());
  const std::optional<std::chrono::seconds> left = TimeLeft(pass);
  if (!left) return deadline && PodsHaveRunFor(pass, *deadline);
  if (left->count() > 0) pass.LookAgainIn(*left);
  return left->count() <= 0;
}

// Some operators leave the pods of a job running when it ends, even at its deadline.
void FreeLeftoverPods(JobPass& pass) {
  const auto free_pods = [&](const Workload& job, Edits& edits) { pass.kind().stopping()->FreePods(job, edits); };
  Edits trial(pass.job().root.cell());
  free_pods(pass.job(), trial);
  const std::optional<std::chrono::seconds> left = trial.changed() ? TimeLeft(pass) : std::nullopt;
  // One that awaits its look gets it, or lowering its deadline would move it out of the window.
  if (!left || (*left < -kLeftoverWindow && pass.notes().next_pod_look == Time())) return;
  if (left->count() > 0) {
    pass.PutOffPodLook(pass.job().context->Now() + *left);
    return pass.LookAgainIn(*left);
  }
  if (HasUnfinishedPods(pass) && pass.Write(free_pods)) {
    pass.LogWithJob(LogLevel::kInfo, "freed the pods that a job left running past its deadline");
  }
}

}  // namespace

void KeepDeadline(JobPass& pass) {
  if (FinishStopping(pass) || !EnforcedDeadline(pass.kind(), pass.job(), pass.settings())) return;
  if (IsTerminal(pass.kind().lifecycle()->ReadState(pass.job()).state)) return FreeLeftoverPods(pass);

  if (HasRunForDeadline(pass) && pass.ReadLive() && HasRunForDeadline(pass)) {
    const std::chrono::seconds deadline =
        EnforcedDeadline(pass.kind(), pass.job(), pass.settings()).value_or(std::chrono::seconds());
    StopJob(pass, kDeadlineReason, fmt::format("it has run for its deadline of {}", FormatDuration(deadline)));
    return;
  }
  pass.Write([&](const Workload& job, Edits& edits) { WriteRunClock(pass.kind(), job, edits); });
}

}  // namespace jobgate
