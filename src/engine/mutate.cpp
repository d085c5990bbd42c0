
#include <algorithm>

#include "base/masking.h"
#include "engine/defaulting.h"
#include "engine/fixed_rules.h"
#include "engine/judge.h"
#include "job/kind/selection.h"

namespace jobgate {
namespace {

Verdict MutateNew(const Request& request, const Settings& settings, const Scope& scope, Draft& draft) {
  const Kind& kind = *request.kind;
  // A mark that comes with a new job is from a copy of a failed one, or from our own first pass. It is judged afresh.
  const std::optional<Mark> earlier = Unmark(kind, draft);
  if (!earlier && draft.job().root["metadata"]["annotations"][kMarkAnnotation]) {
    draft.Edit([](const Workload& job, Edits& edits) {
      edits.Remove(job.root["metadata"]["annotations"][kMarkAnnotation].path());
    });
  }
  const Judge judge(request, settings, scope);
  Verdict early = judge.Early(draft.job());
  AddDefaults(kind, scope, draft);
  // The validator may know more by the time that it runs, and would then admit a job that lacks its defaults.
  Verdict unapplied;
  scope.ReportUnapplied(unapplied);
  if (unapplied.decision == Decision::kDeny) return unapplied;
  Verdict verdict = scope.may_mark() ? judge.Full(draft, nullptr) : Verdict();
  if (verdict.decision != Decision::kMarkFailed) {
    // If the queue's mutator ran while the mark withheld the label, it did not suspend the job.
    if (earlier && !earlier->withheld_queue.empty()) HoldInQueue({.queue = earlier->withheld_queue}, draft);
    return early;
  }
  draft.Edit(
      [&](const Workload& job, Edits& edits) { ApplyMark(kind, job, MakeMark(kind, job, verdict.findings), edits); });
  verdict.unchecked.clear();  // The validator says so.
  return verdict;
}

// An update that changes the pods also shows that they can be changed, which a batch Job's cannot.
bool IsSelectedByItsNewPods(const KindInfo& kind, const Draft& now, const Workload& before) {
  const auto same_pod = [](const Role& one, const Role& other) { return one.spec == other.spec; };
  return !IsSelected(kind, before) && IsSelected(kind, now.job()) &&
         !std::ranges::equal(now.job().roles, before.roles, same_pod);
}

Verdict MutateUpdate(const Request& request, const Scope& scope, const Context& context, Draft& draft) {
  const Kind& kind = *request.kind;
  const Draft stored(*request.old_object, request, context);
  RestoreDefaults(kind, stored.job(), draft);
  if (IsSelectedByItsNewPods(kind.info(), draft, stored.job())) AddDefaults(kind, scope, draft);
  const std::optional<Mark> mark = ReadMark(kind, stored.job());
  if (!mark) return {};
  draft.Edit([&](const Workload& job, Edits& edits) { ApplyMark(kind, job, *mark, edits); });
  if (draft.job().root["spec"] == stored.job().root["spec"]) return {};
  // A CRD that holds the spec immutable refuses a correction before our validator sees it.
  return {.findings = {StaysMarked(*mark)}};
}

// Trainer takes a Failed condition that is not its own out of a job's status.
void KeepStopped(const Request& request, const Context& context, Draft& draft) {
  const Stopping* lifecycle = request.kind->stopping();
  if (lifecycle == nullptr || request.old_object == nullptr || IsTerminal(lifecycle->ReadState(draft.job()).state))
    return;
  const JobState was = lifecycle->ReadState(Draft(*request.old_object, request, context).job());
  if (!WasStopped(was)) return;
  draft.Edit([&](const Workload& job, Edits& edits) { lifecycle->WriteFailed(job, {was.message, was.reason}, edits); });
}

}  // namespace

Finding StaysMarked(const Mark& mark) {
  return {.rule = std::string(kMarkedRule.id),
          .severity = Severity::kWarning,
          .path = {"spec"},
          .message = "this job stays marked failed, for " + Relayed(mark.reasons[0], 200),
          .fix = std::string(kRecreate)};
}

std::optional<Mark> Unmark(const Kind& kind, Draft& draft) {
  std::optional<Mark> mark = ReadMark(kind, draft.job());
  if (mark) draft.Edit([&](const Workload& job, Edits& edits) { RemoveMark(kind, job, *mark, edits); });
  return mark;
}

Verdict MutateDraft(const Request& request, const Settings& settings, const Scope& scope, const Context& context,
                    Draft& draft) {
  if (settings.observe) return {};
  if (request.subresource == "status") {
    KeepStopped(request, context, draft);
    draft.Edit([&](const Workload& job, Edits& edits) {
      SettleStatus(*request.kind, job, StatusOptionsOf(scope.policies()), edits);
    });
  } else if (request.subresource.empty() && request.old_object != nullptr) {
    return MutateUpdate(request, scope, context, draft);
  } else if (request.subresource.empty()) {
    return MutateNew(request, settings, scope, draft);
  }
  return {};
}

}  // namespace jobgate
