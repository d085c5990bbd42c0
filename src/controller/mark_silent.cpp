#include "controller/job_pass.h"
#include "controller/steps.h"
#include "diagnose/job_state.h"
#include "engine/mark.h"
#include "kube/client/watch.h"

namespace jobgate {
namespace {

// This is generous on purpose, since operators tie grandchildren to a job only by a label, and each by another one.
bool MayBelongTo(const Workload& job, const Cell& object) {
  const Tree tree(object);
  const Field metadata = tree.root()["metadata"];
  if (metadata["ownerReferences"].find("uid", job.root["metadata"]["uid"].text())) return true;
  for (const auto [key, value] : metadata["labels"].members()) {
    if (value.text() == job.name) return true;
  }
  return false;
}

// Asks the API server, since a running job can have an empty status.
bool SurelyHasNoChildren(JobPass& pass) {
  for (const Resource& resource : {Resource{"batch", "v1", "jobs"}, Resource{"", "v1", "pods"}}) {
    bool found = false;
    const auto look = [&](const Cell& object) { found = found || MayBelongTo(pass.job(), object); };
    const Selection everything{
        .resource = resource, .namespace_name = pass.key().namespace_name, .metadata_only = true};
    if (!pass.Check(List(pass.client(), everything, look)) || found) return false;
  }
  return true;
}

}  // namespace

bool MarkSilentJob(JobPass& pass) {
  const Kind& kind = pass.kind();
  const std::vector<Finding> grounds = GroundsToMark(kind, pass.job(), pass.settings());
  if (grounds.empty() || !SurelyHasNoChildren(pass)) return false;
  const Mark mark = MakeMark(kind, pass.job(), grounds);
  bool marked = pass.Write([&](const Workload& job, Edits& edits) { ApplyMark(kind, job, mark, edits); });

  // An operator's webhook may refuse any update of an invalid job. It has no pod, so the status alone will do.
  if (kind.status_writing() != nullptr && pass.failure().value_or(Response()).refused()) {
    pass.ForgetFailure();
    marked = pass.Write(
        [&](const Workload& job, Edits& edits) { kind.status_writing()->WriteFailed(job, {mark.Message()}, edits); });
  }
  if (!marked) return false;
  pass.LogWithJob(LogLevel::kInfo, "marked a stuck job failed");
  pass.Warn(kMarkedFailedReason, mark.Message());
  return true;
}

}  // namespace jobgate
