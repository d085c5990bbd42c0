#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace jobgate::logs {

// A time by the clock of the pod's node.
using LogTime = std::chrono::sys_time<std::chrono::microseconds>;

// One line as a terminal would leave it: with no colours, and only the last drawing of a progress bar.
struct LogLine {
  LogTime time;
  std::string text;          // It is neither masked nor made printable.
  size_t prefix_size = 0;    // Launchers put a prefix, such as "[rank3]: ", before what a process prints.
  std::optional<int> rank;   // It is set if that prefix names a rank.
  bool is_uncaught = false;  // It has the prefix that PyTorch gives only to an uncaught exception.

  std::string_view body() const { return std::string_view(text).substr(prefix_size); }
};

// `log` is as the kubelet gives it with timestamps. A line that has none gets that of the line before, or `otherwise`.
// Very long lines are cut, and of very many only the last are kept.
std::vector<LogLine> SplitLog(std::string_view log, LogTime otherwise);

// Returns the lines from `first` to `last` and a few on each side, masked and printable. A long stretch loses its
// middle.
std::vector<std::string> Excerpt(std::span<const LogLine> lines, size_t first, size_t last);

}  // namespace jobgate::logs
