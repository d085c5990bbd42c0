#pragma once

#include <initializer_list>
#include <string_view>

#include "document/json.h"

namespace jobgate {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

struct LogField {
  std::string_view key;
  Json value;
};

// Points spdlog's default logger at standard error, and drops what is below `lowest`. Call it before threads start.
void StartLogging(LogLevel lowest = LogLevel::kInfo);

// Writes one JSON object on one line: time, level, message, then the fields. Any thread may call it.
//   Log(LogLevel::kInfo, "marked a job failed", {{"namespace", space}, {"name", name}});
void Log(LogLevel level, std::string_view message, std::initializer_list<LogField> fields = {});

}  // namespace jobgate
