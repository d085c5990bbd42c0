#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "base/json.h"

namespace jobgate {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

struct LogField {
  std::string_view key;
  Json value;
};

// Sends the log to standard error, without what is below `lowest`. It may start a thread, so call it after signals
// have been blocked, and before any other thread starts.
//
// Log never waits for whoever reads standard error. Unless that is a file, lines go through a queue, which drops its
// oldest line when it is full.
class Logging {
 public:
  explicit Logging(LogLevel lowest);
  // Gives the reader a second to take the lines that are still queued.
  ~Logging();
  Logging(const Logging&) = delete;
  Logging& operator=(const Logging&) = delete;
};

// Counts the lines that the queue dropped, or that could not be written.
uint64_t DroppedLogLines();

// Writes one JSON object on one line: time, level, message, then the fields. Any thread may call it.
//   Log(LogLevel::kInfo, "marked a job failed", {{"namespace", namespace_name}, {"name", name}});
void Log(LogLevel level, std::string_view message, std::initializer_list<LogField> fields = {});

}  // namespace jobgate
