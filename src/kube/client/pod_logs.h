#pragma once

#include <chrono>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "kube/client/client.h"

namespace jobgate {

struct ContainerLog {
  std::string pod;
  std::string container;
  bool previous = false;  // That of the container's run before its latest restart.
};

// The bounds of one reading of several logs.
struct LogLimits {
  size_t lines = 0;  // Of each log, counted from its end.
  size_t bytes = 0;  // Of each log. If that many lines are longer, fewer are read.
  std::chrono::steady_clock::time_point deadline;
};

// The end of one log, with a timestamp before each line.
struct LogTail {
  enum class Outcome { kRead, kForbidden, kFailed, kOutOfTime };

  Outcome outcome = Outcome::kOutOfTime;
  std::string text;
  bool has_more = false;  // There may be earlier lines.
  std::string error;      // For kFailed.
};

// Reads several logs at once, in their order, and hands each to `take` with its place in `logs`. `take` is called on
// several threads, and not for a log that the deadline or a refusal of another left untried. Memory is bounded by
// the logs that are under way, since none is kept.
void ReadLogTails(Client& client, std::string_view namespace_name, std::span<const ContainerLog> logs,
                  const LogLimits& limits, const std::function<void(size_t, const LogTail&)>& take);

}  // namespace jobgate
