#include "controller/volcano_scale.h"

#include "controller/events.h"
#include "document/text.h"
#include "engine/mark.h"
#include "kinds/volcano/scale.h"
#include "kinds/volcano/volcano.h"

namespace jobgate {
namespace {

// The webhook lets nobody change a marked job's spec.
bool IsFrozenByMark(const JobPass& pass) { return ReadMark(pass.kind(), pass.job()).has_value(); }

// Volcano creates a claim and then stores its name. If a write of ours makes that one lose, it creates another.
bool VolcanoIsNamingClaims(const JobPass& pass) {
  if (IsTerminal(pass.kind().lifecycle()->ReadState(pass.job()).state)) return false;
  bool unnamed = false;
  for (const Node volume : pass.job().root["spec"]["volumes"].items()) {
    unnamed = unnamed || volume["volumeClaimName"].text().empty();
  }
  return unnamed;
}

void MirrorUnlessRequested(const Workload& job, Edits& edits) {
  if (!volcano::RequestedReplicas(job)) volcano::MirrorScale(job, edits);
}

// Returns why it cannot be done. An outage is no such reason: that fails the pass, which is tried again.
std::optional<std::string> CarryScaleToTask(JobPass& pass, int64_t replicas) {
  std::optional<std::string> refusal;
  const auto scale = [&](const Workload& job, Edits& edits) { refusal = volcano::ScaleJob(job, replicas, edits); };
  if (pass.Write(scale)) pass.LogWithJob(LogLevel::kInfo, "scaled a job");
  const std::optional<Response>& failure = pass.failure();
  if (failure && failure->refused()) {
    refusal = failure->error;
    pass.ForgetFailure();
  }
  return refusal;
}

void RefuseScale(JobPass& pass, int64_t replicas, std::string_view reason) {
  const Node root = pass.job().root;
  const std::string message = fmt::format("not scaled to {}: {}", replicas, Printable(reason));
  const std::string occasion = std::to_string(root["metadata"]["generation"].integer().value_or(0));
  // Before the request is erased, so that a crash in between cannot lose the reason.
  const Response warned = WarnOnce(pass.client(), root.json(), "ScaleRefused", message, occasion);
  if (!IsFrozenByMark(pass) && pass.Write(volcano::MirrorScale)) {
    pass.LogWithJob(LogLevel::kWarning, "could not scale a job; its Event says why");
  }
  if (!pass.failure()) pass.Check(warned);
}

}  // namespace

void SettleVolcanoScale(JobPass& pass) {
  if (&pass.kind() != &VolcanoJobKind() || pass.served().scale_path != volcano::kScaleReplicasPath) return;
  if (pass.settings().observe) return;
  // A watch that is older than the CRD's patch prunes our fields from the summary. The first write then reads the live
  // job, so each later step must look at the job afresh.
  if (!VolcanoIsNamingClaims(pass) && !IsFrozenByMark(pass)) pass.Write(MirrorUnlessRequested);
  if (volcano::RequestedReplicas(pass.job()) && !pass.ReadLive()) return;
  if (const std::optional<int64_t> replicas = volcano::RequestedReplicas(pass.job())) {
    if (const auto refusal = CarryScaleToTask(pass, *replicas)) RefuseScale(pass, *replicas, *refusal);
  }
  pass.Write(volcano::WriteScaleStatus);
}

}  // namespace jobgate
