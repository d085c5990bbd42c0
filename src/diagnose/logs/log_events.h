#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/logs/log_lines.h"

// The grammar of a log: Python's tracebacks, native code's last words, and what launchers say of their processes.
// Nothing here judges which of them mattered.
namespace jobgate::logs {

struct LoggedError {
  enum class Form {
    kUncaught,  // A traceback that PyTorch's hook, or torchrun's summary, shows to have ended its process.
    kTopLevel,  // A traceback from the top of a program. It ended the process, unless the top itself caught it.
    kInner,     // A traceback from further down: it was caught and printed, or it ended a thread.
    kLauncher,  // A traceback of the launcher itself.
    kLine,      // No traceback: an abort's message, or a library's word that it lost a peer.
  };

  Form form = Form::kInner;
  size_t first_line = 0;
  size_t last_line = 0;
  std::optional<int> rank;
  std::vector<std::string_view> message;  // "KeyError: 'labels'", and the lines that continue it. Never empty.
  std::vector<std::string_view> origin;   // The same for the first exception of a chain; empty if there is no chain.
  std::string place;                      // "train.py:41": the innermost frame outside the libraries.
  bool wraps_another = false;             // Its message ends with a worker's own exception.
  bool is_in_summary = false;             // torchrun has copied it there from the file that @record writes.
  bool is_excused = false;                // The line before it is a warning, or speaks of trying again.
};

// A launcher's or a shell's report that a process has ended.
struct LoggedExit {
  enum class Reporter { kTorchrun, kMpirun, kShell };

  Reporter reporter = Reporter::kShell;
  size_t line = 0;
  int code = 0;  // Negative for a signal.
  std::optional<int> rank;
  std::string host;  // mpirun's processes run in other pods.
  int pid = 0;
};

// What the program itself printed outside any error, or a box of mpirun's as one line.
struct Remark {
  size_t line = 0;
  std::string box;  // Empty for a plain line.
};

// Each list is in the order of the log. The views point into the lines.
struct LogEvents {
  std::vector<LoggedError> errors;
  std::vector<LoggedExit> exits;
  std::vector<Remark> remarks;
};

LogEvents FindEvents(std::span<const LogLine> lines);

}  // namespace jobgate::logs
