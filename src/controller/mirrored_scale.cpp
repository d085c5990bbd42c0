#include "base/text.h"
#include "controller/job_pass.h"
#include "controller/steps.h"
#include "engine/mark.h"
#include "job/kind/scale_mirror.h"

namespace jobgate {
namespace {

// The webhook lets nobody change a marked job's spec.
bool IsFrozenByMark(const JobPass& pass) { return ReadMark(pass.kind(), pass.job()).has_value(); }

// Returns why it cannot be done. An outage is no such reason: that fails the pass, which is tried again.
std::optional<std::string> CarryOutScale(JobPass& pass, int64_t replicas) {
  std::optional<std::string> refusal;
  const auto scale = [&](const Workload& job, Edits& edits) { refusal = pass.kind().Scale(job, replicas, edits); };
  if (pass.Write(scale)) pass.LogWithJob(LogLevel::kInfo, "scaled a job");
  const std::optional<Response>& failure = pass.failure();
  if (failure && failure->refused()) {
    refusal = failure->error;
    pass.ForgetFailure();
  }
  return refusal;
}

void RefuseScale(JobPass& pass, int64_t replicas, std::string_view reason) {
  const Field root = pass.job().root;
  const std::string message = fmt::format("not scaled to {}: {}", replicas, Printable(reason));
  const std::string occasion = std::to_string(root["metadata"]["generation"].integer().value_or(0));
  // This comes before the request is erased, so that a crash in between cannot lose the reason.
  const Response warned = WarnOnce(pass.client(), root.ToJson(), "ScaleRefused", message, occasion);
  const auto erase = [&](const Workload& job, Edits& edits) { pass.kind().scale_mirror()->Mirror(job, edits); };
  if (!IsFrozenByMark(pass) && pass.Write(erase)) {
    pass.LogWithJob(LogLevel::kWarning, "could not scale a job; its Event says why");
  }
  if (!pass.failure()) pass.Check(warned);
}

}  // namespace

void SettleMirroredScale(JobPass& pass) {
  const ScaleMirror* mirror = pass.kind().scale_mirror();
  if (mirror == nullptr || pass.served().scale_path != pass.kind().info().scale_path || pass.settings().observe) return;
  const auto mirror_unless_requested = [&](const Workload& job, Edits& edits) {
    if (!mirror->RequestedReplicas(job)) mirror->Mirror(job, edits);
  };
  // A watch that is older than the CRD's patch prunes our fields from the summary. The first write then reads the live
  // job, so each later step must look at the job afresh.
  if (!mirror->MustYieldToOperator(pass.job()) && !IsFrozenByMark(pass)) pass.Write(mirror_unless_requested);
  if (mirror->RequestedReplicas(pass.job()) && !pass.ReadLive()) return;
  if (const std::optional<int64_t> replicas = mirror->RequestedReplicas(pass.job())) {
    if (const auto refusal = CarryOutScale(pass, *replicas)) RefuseScale(pass, *replicas, *refusal);
  }
  pass.Write([&](const Workload& job, Edits& edits) { mirror->WriteStatus(job, edits); });
}

}  // namespace jobgate
