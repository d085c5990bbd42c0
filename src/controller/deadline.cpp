#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include "controller/steps.h"
#include "controller/stop.h"
#include "engine/run_clock.h"

namespace jobgate {
namespace {

// Past this, a job that has ended is left alone, or every new leader would ask about each one that is still stored.
constexpr std::chrono::hours kLeftoverWindow{24};

// Nothing if the job is not bound for a deadline now. Negative once it is past.
std::optional<std::chrono::seconds> TimeLeft(const JobPass& pass) {
  const std::optional<std::chrono::seconds> deadline = EnforcedDeadline(pass.kind(), pass.job(), pass.settings());
  const std::optional<RunClock> clock = deadline ? ReadRunClock(pass.kind(), pass.job()) : std::nullopt;
  if (!clock) return std::nullopt;
  const std::chrono::seconds left = *deadline - clock->Elapsed(pass.job().context->Now());
  return clock->running || left.count() <= 0 ? std::optional(left) : std::nullopt;
}

bool HasUnfinishedPods(JobPass& pass) {
  if (pass.kind().info().pod_label.empty()) return true;
  const std::string label = fmt::format("{}={}", pass.kind().info().pod_label, pass.key().name);
  const Response pods = pass.client().Get(
      fmt::format("{}?limit=1&labelSelector={}&fieldSelector={}", ResourceOf(kPodType).Url(pass.key().namespace_name),
                  EscapeUrl(label), EscapeUrl("status.phase!=Succeeded,status.phase!=Failed")));
  return pass.Check(pods) && Tree(pods.body).root()["items"].size() > 0;
}

// Some operators leave the pods of a job running when it ends, even at its deadline.
void FreeLeftoverPods(JobPass& pass) {
  const auto free_pods = [&](const Workload& job, Edits& edits) { pass.kind().lifecycle()->FreePods(job, edits); };
  Edits trial(pass.job().root.json());
  free_pods(pass.job(), trial);
  const std::optional<std::chrono::seconds> left = trial.changed() ? TimeLeft(pass) : std::nullopt;
  if (!left || *left < -kLeftoverWindow) return;
  if (left->count() > 0) return pass.LookAgainIn(*left);
  if (HasUnfinishedPods(pass) && pass.Write(free_pods)) {
    pass.LogWithJob(LogLevel::kInfo, "freed the pods that a job left running past its deadline");
  }
}

}  // namespace

void KeepDeadline(JobPass& pass) {
  if (FinishStopping(pass) || !EnforcedDeadline(pass.kind(), pass.job(), pass.settings())) return;
  if (IsTerminal(pass.kind().lifecycle()->ReadState(pass.job()).state)) return FreeLeftoverPods(pass);

  const auto is_due = [&] { return TimeLeft(pass).value_or(std::chrono::seconds(1)).count() <= 0; };
  if (is_due() && pass.ReadLive() && is_due()) {
    const std::chrono::seconds deadline =
        EnforcedDeadline(pass.kind(), pass.job(), pass.settings()).value_or(std::chrono::seconds());
    StopJob(pass, kDeadlineReason, fmt::format("it has run for its deadline of {}", FormatDuration(deadline)));
    return;
  }
  pass.Write([&](const Workload& job, Edits& edits) { WriteRunClock(pass.kind(), job, edits); });
  if (const std::optional<std::chrono::seconds> left = TimeLeft(pass)) pass.LookAgainIn(*left);
}

}  // namespace jobgate
