#include "engine/defaulting.h"

#include <algorithm>
#include <array>
#include "document/edits.h"
#include "engine/run_clock.h"

namespace jobgate {
namespace {

Field AnnotationOf(const Workload& job, std::string_view key) { return job.root["metadata"]["annotations"][key]; }

Path AnnotationPath(std::string_view key) { return {"metadata", "annotations", std::string(key)}; }

// Returns what the job's record says that policies added, or an empty map if it has no record.
Document RecordedAdditions(const Field& root) {
  static constexpr Cell kNone(Cell::Type::kObject);
  const Document record = ReadJsonAnnotation(root, kDefaultsAnnotation);
  const Cell* added = record->Find("added");
  return added != nullptr && added->is_object() ? Document(record, added) : Borrow(kNone);
}

Json OnlyLabel(std::string_view key) { return {{"metadata", {{"labels", {{key, 1}}}}}}; }

bool AddsLabel(const Cell& additions, std::string_view key) {
  Edits object(MakeDocument(OnlyLabel(key)));
  RemoveAdditions(additions, nullptr, object);
  return object.changed();
}

// Counts as the API server does, for its limit.
size_t BytesOfAnnotations(const Field& root) {
  size_t bytes = 0;
  for (const auto [key, value] : root["metadata"]["annotations"].members()) bytes += key.size() + value.text().size();
  return bytes;
}

std::string RecordOf(const Cell& added) {
  DocumentBuilder cells(DocumentBuilder::Text::kBorrow);
  const std::array members = {cells.Member("added", added), cells.Member("v", cells.From(Json(1)))};
  return DumpJson(cells.Map(members));
}

void RecordAdditions(Document added, const Field& root, Edits& edits) {
  // Kubernetes allows 256 KiB of annotations, and the record must not be what breaks that.
  constexpr size_t kRoom = size_t{192} << 10;
  if (Json earlier = RecordedAdditions(root)->ToJson(); !earlier.empty()) {
    earlier.merge_patch(added->ToJson());
    added = MakeDocument(earlier);
  }
  std::string record = RecordOf(*added);
  if (record.size() + BytesOfAnnotations(root) > kRoom) {
    // Only the record tells a default queue from the author's, so that much is always kept.
    if (!AddsLabel(*added, kJobQueueLabel)) return;
    record = RecordOf(*MakeDocument(OnlyLabel(kJobQueueLabel)));
  }
  edits.Set(AnnotationPath(kDefaultsAnnotation), record);
}

// A CRD writes its default queue before any webhook runs. Where `placed` has another, that one counts as not given.
void RemoveCrdQueue(const Workload& placed, Edits& edits) {
  if (placed.default_queue.empty() || !placed.queue || placed.queue.text() == placed.default_queue) return;
  const Cell* queue = edits.Find(placed.queue.path());
  if (queue != nullptr && queue->text() == placed.default_queue) edits.Remove(placed.queue.path());
}

void AddPlatformDefaults(const Kind& kind, const Scope& scope, Draft& draft) {
  if (std::ranges::none_of(scope.policies(), [](const Policy* policy) { return policy->defaults.has_value(); })) return;
  Edits before(draft.object());
  WritePolicyDefaults(scope, draft);
  if (!kind.info().is_kubernetes_object) return;
  const auto gives_queue = [](const Policy* policy) { return policy->defaults && !policy->defaults->queue.empty(); };
  if (std::ranges::any_of(scope.policies(), gives_queue)) RemoveCrdQueue(draft.job(), before);
  const Document additions = ListAdditions(*before.result(), draft.object());
  if (additions->size() > 0)
    draft.Edit([&](Edits& edits) { RecordAdditions(additions, Tree(draft.object()).root(), edits); });
}

void NoteExceptions(const Scope& scope, Draft& draft) {
  const std::string note = scope.ExceptionsNote();
  draft.Edit([&](Edits& edits) {
    if (note.empty()) return edits.Remove(AnnotationPath(kExceptionsAnnotation));
    edits.Set(AnnotationPath(kExceptionsAnnotation), note);
  });
}

void RestoreKindDefaults(const Kind& kind, const Workload& before, Draft& draft) {
  Edits defaults(draft.object());
  kind.WriteDefaults(draft.job(), defaults);
  if (!defaults.changed()) return;
  const Document expected = defaults.result();
  const Document additions = ListAdditions(draft.object(), *expected);
  draft.Edit([&](Edits& edits) { RestoreAdditions(*additions, before.root.cell(), expected.get(), edits); });
}

void RestorePlatformDefaults(const Workload& before, Draft& draft) {
  const Tree recorded(RecordedAdditions(before.root));
  if (recorded.root().size() == 0) return;
  draft.Edit([&](Edits& edits) {
    if (recorded.root()["spec"].contains("queue")) RemoveCrdQueue(before, edits);
    RestoreAdditions(recorded.root().cell(), before.root.cell(), nullptr, edits);
  });
}

Document WithoutRecorded(const Workload& job, const Cell* expected) {
  Edits edits(job.root.cell());
  RemoveAdditions(*RecordedAdditions(job.root), expected, edits);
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

bool HasDefaultLabel(const Workload& job, std::string_view key) { return AddsLabel(*RecordedAdditions(job.root), key); }

Document WithoutPolicyDefaults(const Workload& job) { return WithoutRecorded(job, nullptr); }

Document WithoutConfirmedDefaults(const Kind& kind, const Workload& job, const Settings& settings) {
  const Document bare = WithoutPolicyDefaults(job);
  const Request request{.kind = &kind, .object = bare.get(), .namespace_name = std::string(job.namespace_name)};
  const Patch patch = Mutate(request, settings, *job.context).patch;
  const Document defaulted = patch.empty() ? bare : MakeDocument(patch.ApplyTo(bare->ToJson()));
  return WithoutRecorded(job, defaulted.get());
}

void RestoreDefaults(const Kind& kind, const Workload& before, Draft& draft) {
  RestoreKindDefaults(kind, before, draft);
  RestorePlatformDefaults(before, draft);
  draft.Edit([&](const Workload& job, Edits& edits) {
    kind.CarryOver(job, before, edits);
    GuardRunClock(kind, job, before, edits);
    for (const std::string_view key : {kDefaultsAnnotation, kExceptionsAnnotation}) {
      if (const Field note = AnnotationOf(before, key)) edits.Default(AnnotationPath(key), note.cell());
    }
  });
}

}  // namespace jobgate
