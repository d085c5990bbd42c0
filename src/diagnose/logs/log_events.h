#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/logs/log_lines.h"

// FindEvents reads the grammar of a log: Python's tracebacks, native code's last words, and what launchers say of their
// processes. It does not judge which of them mattered.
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
  std::vector<std::string_view> message;  // It starts with a line such as "KeyError: 'labels'", and is never empty.
  std::vector<std::string_view> origin;   // This is the message of a chain's first exception, if there is a chain.
  std::string place;                      // This is the innermost frame outside the libraries, as in "train.py:41".
  bool wraps_another = false;             // Its message ends with a worker's own exception.
  bool is_in_summary = false;             // torchrun has copied it there from the file that @record writes.
  bool is_excused = false;                // The line before it is a warning, or speaks of trying again.
};

// A launcher's or a shell's report that a process has ended.
struct LoggedExit {
  enum class Reporter { kTorchrun, kMpirun, kShell };

  Reporter reporter = Reporter::kShell;
  size_t line = 0;
  int code = 0;  // A signal has a negative code.
  std::optional<int> rank;
  std::string host;  // mpirun's processes run in other pods.
  int pid = 0;
};

// A line that the program printed outside any error, or a message that mpirun printed between two rows of dashes.
struct Remark {
  size_t line = 0;
  std::string box;  // It holds mpirun's message as one line, and is empty for a plain line.
};

// Each list is in the order of the log. The views point into the lines.
struct LogEvents {
  std::vector<LoggedError> errors;
  std::vector<LoggedExit> exits;
  std::vector<Remark> remarks;
};

LogEvents FindEvents(std::span<const LogLine> lines);

}  // namespace jobgate::logs
