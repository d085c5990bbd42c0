#include "cluster/watch.h"
#include "controller/events.h"
#include "controller/steps.h"
#include "diagnose/job_state.h"
#include "document/text.h"
#include "engine/mark.h"

namespace jobgate {
namespace {

// Generous on purpose: operators tie grandchildren to a job only by a label, and each by another one.
bool MayBelongTo(const Workload& job, const Json& object) {
  const Tree tree(object);
  const Node metadata = tree.root()["metadata"];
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
    const auto look = [&](const Json& object) { found = found || MayBelongTo(pass.job(), object); };
    const Selection everything{
        .resource = resource, .namespace_name = pass.key().namespace_name, .metadata_only = true};
    if (!pass.Check(List(pass.client(), everything, look)) || found) return false;
  }
  return true;
}

bool MarkStuckJob(JobPass& pass) {
  const Kind& kind = pass.kind();
  const std::vector<Finding> grounds = GroundsToMark(kind, pass.job(), pass.settings());
  if (grounds.empty() || !SurelyHasNoChildren(pass)) return false;
  const Mark mark = MakeMark(kind, pass.job(), grounds);
  bool marked = pass.Write([&](const Workload& job, Edits& edits) { ApplyMark(kind, job, mark, edits); });

  // An operator's webhook may refuse any update of an invalid job. It has no pod, so the status alone will do.
  if (pass.failure().value_or(Response()).refused()) {
    pass.ForgetFailure();
    marked = pass.Write(
        [&](const Workload& job, Edits& edits) { kind.lifecycle()->WriteFailed(job, {mark.Message()}, edits); });
  }
  if (!marked) return false;
  pass.LogWithJob(LogLevel::kInfo, "marked a stuck job failed");
  pass.Warn(kMarkedFailedReason, mark.Message());
  return true;
}

std::string FindStuckCause(JobPass& pass) {
  std::string cause = CauseInFindings(JudgeStored(pass.kind(), pass.job(), pass.settings()));
  if (!cause.empty()) return cause;
  std::vector<Json> events;
  pass.Check(ListWarnings(pass.client(), pass.key().namespace_name, pass.key().name, events));
  return CauseInEvents(pass.kind(), pass.job(), events);
}

}  // namespace

bool AttendToStuckJob(JobPass& pass) {
  const bool announced = pass.notes().stuck_announced;
  if (!pass.ReadLive() || !AwaitsOperator(pass.kind(), pass.job()) || MarkStuckJob(pass) || announced) return announced;

  // Whatever kept the job from being marked is tried again later, and must not keep its owner from hearing of it.
  const std::optional<Response> unmarked = pass.failure();
  if (unmarked && unmarked->status == 409) return false;
  pass.ForgetFailure();
  const bool warned = pass.Warn("Stuck", "the operator has written no status: " + FindStuckCause(pass));
  if (warned) pass.LogWithJob(LogLevel::kWarning, "a job is stuck; its Event has the cause");
  if (unmarked) pass.Check(*unmarked);
  return warned;
}

}  // namespace jobgate
