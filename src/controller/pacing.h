#pragma once

#include <chrono>

#include "controller/cache/cache.h"

namespace jobgate {

// 100 ms for the first time, then twice as long each time, up to about 100 s.
std::chrono::milliseconds DoublingDelay(int times);

// When a job may be written to next. That is in the future only in a fight with another writer.
std::chrono::steady_clock::time_point NextWriteAt(const JobNotes& notes);
void NoteWrite(JobNotes& notes, std::chrono::steady_clock::time_point now);

}  // namespace jobgate
