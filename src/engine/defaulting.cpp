#include "engine/defaulting.h"

#include <algorithm>
#include "document/edits.h"
#include "engine/run_clock.h"

namespace jobgate {
namespace {

Field AnnotationOf(const Workload& job, std::string_view key) { return job.root["metadata"]["annotations"][key]; }

Path AnnotationPath(std::string_view key) { return {"metadata", "annotations", std::string(key)}; }

Json RecordedAdditions(const Workload& job) {
  const Json record = ReadJsonAnnotation(job.root, kDefaultsAnnotation);
  return record.contains("added") && record["added"].is_object() ? record["added"] : Json::object();
}

Json OnlyLabel(std::string_view key) { return {{"metadata", {{"labels", {{key, 1}}}}}}; }

bool AddsLabel(const Json& additions, std::string_view key) {
  Json object = OnlyLabel(key);
  RemoveAdditions(additions, nullptr, object);
  return !Tree(object).root()["metadata"]["labels"][key];
}

void RecordAdditions(const Json& additions, const Workload& job, Edits& edits) {
  // Kubernetes allows 256 KiB of annotations, and the record must not be what breaks that.
  constexpr size_t kRoom = size_t{192} << 10;
  Json added = RecordedAdditions(job);
  added.merge_patch(additions);
  std::string record = DumpJson({{"v", 1}, {"added", added}});
  if (record.size() + DumpJson(job.root["metadata"]["annotations"].json()).size() > kRoom) {
    // Only the record tells a default queue from the author's, so that much is always kept.
    if (!AddsLabel(added, kJobQueueLabel)) return;
    record = DumpJson({{"v", 1}, {"added", OnlyLabel(kJobQueueLabel)}});
  }
  edits.Set(AnnotationPath(kDefaultsAnnotation), record);
}

// A CRD writes its default queue before any webhook runs. Where `placed` has another, that one counts as not given.
Json WithoutCrdQueue(const Json& object, const Workload& placed) {
  Edits edits(object);
  if (!placed.default_queue.empty() && placed.queue && placed.queue.text() != placed.default_queue) {
    const Json* queue = edits.Find(placed.queue.path());
    if (queue != nullptr && *queue == placed.default_queue) edits.Remove(placed.queue.path());
  }
  return edits.result();
}

void AddPlatformDefaults(const Kind& kind, const Scope& scope, Draft& draft) {
  if (std::ranges::none_of(scope.policies(), [](const Policy* policy) { return policy->defaults.has_value(); })) return;
  const Json before = draft.object();
  WritePolicyDefaults(scope, draft);
  if (!kind.info().is_kubernetes_object) return;
  const Json additions = ListAdditions(WithoutCrdQueue(before, draft.job()), draft.object());
  if (!additions.empty())
    draft.Edit([&](const Workload& job, Edits& edits) { RecordAdditions(additions, job, edits); });
}

void NoteExceptions(const Scope& scope, Draft& draft) {
  const std::string note = scope.ExceptionsNote();
  draft.Edit([&](const Workload& /*job*/, Edits& edits) {
    if (note.empty()) return edits.Remove(AnnotationPath(kExceptionsAnnotation));
    edits.Set(AnnotationPath(kExceptionsAnnotation), note);
  });
}

void RestoreKindDefaults(const Kind& kind, const Workload& before, Draft& draft) {
  Edits defaults(draft.object());
  kind.WriteDefaults(draft.job(), defaults);
  if (!defaults.changed()) return;
  Json restored = draft.object();
  RestoreAdditions(ListAdditions(draft.object(), defaults.result()), before.root.json(), &defaults.result(), restored);
  draft.Replace(std::move(restored));
}

void RestorePlatformDefaults(const Workload& before, Draft& draft) {
  const Json additions = RecordedAdditions(before);
  if (additions.empty()) return;
  const bool gave_queue = additions.contains("spec") && additions["spec"].contains("queue");
  Json restored = gave_queue ? WithoutCrdQueue(draft.object(), before) : draft.object();
  RestoreAdditions(additions, before.root.json(), nullptr, restored);
  draft.Replace(std::move(restored));
}

Json WithoutRecorded(const Workload& job, const Json* expected) {
  Json object = job.root.json();
  jobgate::RemoveAdditions(RecordedAdditions(job), expected, object);
  Edits edits(object);
  edits.Remove(AnnotationPath(kDefaultsAnnotation));
  return edits.result();
}

}  // namespace

void AddDefaults(const Kind& kind, const Scope& scope, Draft& draft) {
  if (scope.parent_kind() != nullptr) return;
  if (!PodsAreFrozen(draft.job())) {
    draft.Edit([&](const Workload& job, Edits& edits) { kind.WriteDefaults(job, edits); });
  }
  if (kind.info().is_job) AddPlatformDefaults(kind, scope, draft);
  if (kind.info().passes_on_exceptions()) NoteExceptions(scope, draft);
}

bool HasDefaultLabel(const Workload& job, std::string_view key) { return AddsLabel(RecordedAdditions(job), key); }

Json WithoutPolicyDefaults(const Workload& job) { return WithoutRecorded(job, nullptr); }

Json WithoutConfirmedDefaults(const Kind& kind, const Workload& job, const Settings& settings) {
  const Json bare = WithoutPolicyDefaults(job);
  const Request request{.kind = &kind, .object = &bare, .namespace_name = std::string(job.namespace_name)};
  const Json patch = Mutate(request, settings, *job.context).patch;
  const Json defaulted = patch.is_null() ? bare : bare.patch(patch);
  return WithoutRecorded(job, &defaulted);
}

void RestoreDefaults(const Kind& kind, const Workload& before, Draft& draft) {
  RestoreKindDefaults(kind, before, draft);
  RestorePlatformDefaults(before, draft);
  draft.Edit([&](const Workload& job, Edits& edits) {
    kind.CarryOver(job, before, edits);
    GuardRunClock(kind, job, before, edits);
    for (const std::string_view key : {kDefaultsAnnotation, kExceptionsAnnotation}) {
      if (const Field note = AnnotationOf(before, key)) edits.Default(AnnotationPath(key), note.json());
    }
  });
}

}  // namespace jobgate
