#pragma once

#include <span>
#include <string_view>

#include "diagnose/logs/failure_classes.h"
#include "diagnose/logs/log_events.h"

namespace jobgate::logs {

// What a program that left no traceback said before it ended. `text` is empty if it said nothing.
struct LastWords {
  std::string_view text;
  size_t line = 0;
  const FailureClass* failure_class = nullptr;
  bool is_error = false;
  bool is_warning = false;
};

// Looks at the `remarks` shortly before the line `end`. Returns the first with a class, else the last error, else the
// last remark.
LastWords FindLastWords(std::span<const LogLine> lines, std::span<const Remark> remarks, size_t end,
                        size_t most_lines = 50);

}  // namespace jobgate::logs
