#include "controller/job_pass.h"

#include <algorithm>

namespace jobgate {
namespace {

constexpr int kFreeQuickWrites = 10;

std::chrono::milliseconds WriteBrake(const JobNotes& notes) {
  if (notes.quick_writes < kFreeQuickWrites) return {};
  return DoublingDelay(notes.quick_writes - kFreeQuickWrites + 1);
}

}  // namespace

std::chrono::milliseconds DoublingDelay(int times) {
  return std::chrono::milliseconds(100) * (1 << std::clamp(times - 1, 0, 10));
}

std::chrono::steady_clock::time_point NextWriteAt(const JobNotes& notes) {
  return notes.last_write + WriteBrake(notes);
}

void NoteWrite(JobNotes& notes, std::chrono::steady_clock::time_point now) {
  const bool quick = now - notes.last_write < WriteBrake(notes) * 2 + std::chrono::seconds(1);
  notes.quick_writes = quick ? notes.quick_writes + 1 : 1;
  notes.last_write = now;
}

}  // namespace jobgate
