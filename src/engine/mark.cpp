#include "engine/mark.h"

#include "base/text.h"
#include "engine/review.h"

namespace jobgate {
namespace {

// A condition's message may hold 32 KiB, and all annotations together 256 KiB.
constexpr size_t kMostReasonBytes = size_t{28} << 10;

const Path kMarkPath = {"metadata", "annotations", std::string(kMarkAnnotation)};
const Path kQueueLabelPath = {"metadata", "labels", std::string(kJobQueueLabel)};

}  // namespace

std::string Mark::Message() const {
  return Shorten(Printable("jobgate marked this job failed: " + Join(reasons, " | ")), kMostReasonBytes + 2048);
}

std::string Mark::Annotation() const {
  Json stored = {{"v", 1}, {"reasons", reasons}};
  if (!withheld_queue.empty()) stored["withheldQueue"] = withheld_queue;
  if (was_held) stored["wasHeld"] = true;
  return DumpJson(stored);
}

Mark MakeMark(const Kind& kind, const Workload& job, const std::vector<Finding>& findings) {
  Mark mark{.withheld_queue = std::string(job.labels[kJobQueueLabel].text()), .was_held = kind.holding()->IsHeld(job)};
  size_t bytes = 0;
  int64_t left_out = 0;
  for (const Finding& finding : findings) {
    if (finding.severity != Severity::kError) continue;
    std::string reason = DescribeWithPath(finding);
    bytes += reason.size();
    if (bytes <= kMostReasonBytes) {
      mark.reasons.push_back(std::move(reason));
    } else {
      ++left_out;
    }
  }
  if (left_out > 0) mark.reasons.push_back(fmt::format("and {} more; jobgate lint lists them", left_out));
  return mark;
}

std::optional<Mark> ReadMark(const Kind& kind, const Workload& job) {
  const Field annotation = job.root["metadata"]["annotations"][kMarkAnnotation];
  // A queue would resume a job that has its label.
  if (!annotation || kind.holding() == nullptr || !kind.holding()->IsHeld(job) || job.labels[kJobQueueLabel]) {
    return std::nullopt;
  }
  const Tree tree(ReadJsonAnnotation(job.root, kMarkAnnotation));
  const Field root = tree.root();
  if (!root["reasons"].is_array() || root["reasons"].size() == 0) return std::nullopt;
  return Mark{.reasons = ReadStrings(root["reasons"]),
              .withheld_queue = std::string(root["withheldQueue"].text()),
              .was_held = root["wasHeld"].is_true()};
}

void ApplyMark(const Kind& kind, const Workload& job, const Mark& mark, Edits& edits) {
  edits.Set(kMarkPath, mark.Annotation());
  edits.Remove(kQueueLabelPath);
  kind.holding()->Hold(job, mark.Message(), edits);
}

void RemoveMark(const Kind& kind, const Workload& job, const Mark& mark, Edits& edits) {
  edits.Remove(kMarkPath);
  if (!mark.withheld_queue.empty()) edits.Set(kQueueLabelPath, mark.withheld_queue);
  if (!mark.was_held) kind.holding()->Release(job, edits);
}

void SettleStatus(const Kind& kind, const Workload& job, const StatusOptions& options, Edits& edits) {
  const StatusWriting* lifecycle = kind.status_writing();
  if (lifecycle == nullptr) return;
  // Anyone may suspend and annotate a job that has succeeded, and a terminal state is never left.
  const std::optional<Mark> mark = ReadMark(kind, job);
  if (mark && lifecycle->ReadState(job).state != State::kSucceeded) {
    lifecycle->WriteFailed(job, {mark->Message()}, edits);
  } else {
    lifecycle->AmendStatus(job, options, edits);
  }
}

}  // namespace jobgate
