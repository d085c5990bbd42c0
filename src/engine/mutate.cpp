#include "engine/mutate.h"

#include "document/text.h"
#include "engine/defaulting.h"
#include "engine/judge.h"
#include "engine/own_rules.h"

namespace jobgate {
namespace {

Verdict MutateNew(const Request& request, const Settings& settings, const Scope& scope, Draft& draft) {
  const Kind& kind = *request.kind;
  // A mark that comes with a new job is from a copy of a failed one, or from our own first pass. It is judged afresh.
  if (!Unmark(kind, draft) && draft.job().root["metadata"]["annotations"][kMarkAnnotation]) {
    draft.Edit([](const Workload& job, Edits& edits) {
      edits.Remove(job.root["metadata"]["annotations"][kMarkAnnotation].path());
    });
  }
  const Judge judge(request, settings, scope);
  Verdict early = judge.Early(draft.job());
  AddDefaults(kind, scope, draft);
  if (!scope.may_mark()) return early;

  Verdict verdict = judge.Full(draft, nullptr);
  if (verdict.decision != Decision::kMarkFailed) return early;
  draft.Edit(
      [&](const Workload& job, Edits& edits) { ApplyMark(kind, job, MakeMark(kind, job, verdict.findings), edits); });
  verdict.unchecked.clear();  // The validator says so.
  return verdict;
}

Verdict MutateUpdate(const Request& request, const Context& context, Draft& draft) {
  const Kind& kind = *request.kind;
  const Draft stored(*request.old_object, request, context);
  RestoreDefaults(kind, stored.job(), draft);
  const std::optional<Mark> mark = ReadMark(kind, stored.job());
  if (!mark) return {};
  draft.Edit([&](const Workload& job, Edits& edits) { ApplyMark(kind, job, *mark, edits); });
  if (draft.job().root["spec"].json() == stored.job().root["spec"].json()) return {};
  // A CRD that holds the spec immutable refuses a correction before our validator sees it.
  return {.findings = {StaysMarked(*mark)}};
}

}  // namespace

Finding StaysMarked(const Mark& mark) {
  return {.rule = std::string(kMarkedRule.id),
          .severity = Severity::kWarning,
          .path = {"spec"},
          .message = "this job stays marked failed, for " + Printable(Shorten(mark.reasons[0], 200)),
          .fix = std::string(kRecreate)};
}

bool Unmark(const Kind& kind, Draft& draft) {
  const std::optional<Mark> mark = ReadMark(kind, draft.job());
  if (mark) draft.Edit([&](const Workload& job, Edits& edits) { RemoveMark(kind, job, *mark, edits); });
  return mark.has_value();
}

Verdict MutateDraft(const Request& request, const Settings& settings, const Context& context, Draft& draft) {
  if (settings.observe) return {};
  const Scope scope(request, settings, context);
  if (request.subresource == "status") {
    draft.Edit([&](const Workload& job, Edits& edits) {
      SettleStatus(*request.kind, job, StatusOptionsOf(scope.policies()), edits);
    });
  } else if (request.subresource.empty() && request.old_object != nullptr) {
    return MutateUpdate(request, context, draft);
  } else if (request.subresource.empty()) {
    return MutateNew(request, settings, scope, draft);
  }
  return {};
}

}  // namespace jobgate
