#include "diagnose/logs/log_events.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "diagnose/logs/failure_classes.h"
#include "diagnose/logs/pattern.h"
#include "diagnose/logs/signals.h"

namespace jobgate::logs {
namespace {

using stuck::Mentions;
using stuck::MentionsAny;
using stuck::TextAfter;
using Form = LoggedError::Form;
using Reporter = LoggedExit::Reporter;

// The lines of one write reach the log within this time of each other.
constexpr std::chrono::milliseconds kOneWrite{50};
constexpr size_t kMostLinesOfMessage = 16;

struct Frame {
  std::string_view file;
  std::string_view line;
  std::string_view function;
};

// Reads a line such as `  File "/workspace/train.py", line 41, in main`. A syntax error's frame has no function.
std::optional<Frame> ReadFrame(std::string_view text) {
  const std::string_view file = TextAfter(text, "  File \"", "\", line ");
  const std::string_view rest = file.empty() ? "" : TextAfter(text, "\", line ", "\n");
  const std::string_view line = rest.substr(0, rest.find_first_not_of("0123456789"));
  // A dump of every thread's stack has no comma there.
  if (line.empty() || line.size() > 9 || rest.substr(line.size()).starts_with(" in ")) return std::nullopt;
  return Frame{file, line, TextAfter(rest, ", in ", " ")};
}

bool IsOfLauncher(const Frame& frame) {
  return frame.file.ends_with("/torchrun") ||
         MentionsAny(frame.file, {"torch/distributed/run.py", "torch/distributed/launch", "distributed/elastic/agent/",
                                  "distributed/elastic/rendezvous/", "accelerate/commands/"});
}

bool IsOfLibrary(const Frame& frame) {
  return frame.file.starts_with('<') || MentionsAny(frame.file, {"-packages/", "/lib/python"}) || IsOfLauncher(frame);
}

// Returns the exception in `text` that ends a traceback, or nothing. Other processes' output may come before it.
std::string_view ExceptionIn(std::string_view text, bool follows_frame) {
  static const Pattern kUsual(R"(^[\w.<>]*(Error|Exception|Interrupt|Exit|Timeout|Failure)(\(\w+\))?(:|\s*$))");
  static const Pattern kAnyName(R"(^(?:(?:[\w<>]+\.)+\w+|[A-Z]\w*[a-z]\w*)(: |:?\s*$))");
  static const Pattern kAfterCarets(R"([\^~)]([A-Za-z][\w.]*Error(?:: .*)?)$)");
  if (kUsual.In(text) || (follows_frame && kAnyName.In(text))) return Trim(text);
  re2::StringPiece name;
  return Mentions(text, "Error") && kAfterCarets.In(text, &name) ? std::string_view(name.data(), name.size()) : "";
}

bool IsFatalLine(std::string_view text) {
  static const Pattern kFatal(
      R"(^\s*what\(\): |^F\d{4} |: F [\w/.+-]+:\d+\] |Fatal Python error: |double free|^corrupted |stack smashing|)"
      R"(^(free|malloc|realloc|munmap_chunk|malloc_consolidate)\(\): |Assertion .* failed|^LLVM ERROR|^panic: |)"
      R"(^\[[\w.-]+:\d+\] Signal: |' panicked at |watchdog thread terminated with exception)");
  return kFatal.In(text);
}

bool IsWarning(std::string_view text) {
  static const Pattern kWarning(R"(^\[?W\d{3,4} |^\[W |\bWARN(ING)?\b|Exception ignored|(?i:retrying|falling back))");
  return kWarning.In(text);
}

// Launchers, runtimes and stack dumps print these. They do not show that the program went on.
bool IsMachinery(std::string_view text) {
  static const Pattern kMachinery(
      R"(^\s*$|^\s|^\[?[WEI]\d{3,4} |^\[[WEI] |^frame #|^Exception raised from|^terminate called|^\*\*\*|^[-=]{5}|)"
      R"(^\[[\w.-]+:\d+\] |torch[./]distributed[./]elastic|^\S+ FAILED$|^Failures:|^Root Cause |^\[\d+\]:$|)"
      R"(^(Current t|T)hread 0x|^Extension modules:|^Warning: Permanently added|^For simplicity, JAX|)"
      R"(^Setting OMP_NUM_THREADS|^\[Gloo\]|resource_tracker|^Set the environment variable HYDRA)");
  return kMachinery.In(text);
}

// A program may log the loss of a peer as a warning, and then give up. The runtimes' own warnings precede a retry.
bool TellsOfPeer(std::string_view text) {
  static const Pattern kOfProgram(R"(\bWARNING\b.*(?i:gloo|nccl))");
  static const Pattern kTriesAgain(R"((?i)retry|falling back)");
  return SymptomOfLine(text) && (!IsWarning(text) || (kOfProgram.In(text) && !kTriesAgain.In(text)));
}

bool StartsLikeALogRecord(std::string_view text) {
  static const Pattern kRecord(R"(^\[?(\d{4}-\d\d-\d\d|[WEIF]\d{3,4} |INFO|DEBUG|WARN|ERROR)|^[-=]{5})");
  return kRecord.In(text);
}

// Reads an exit from one message of mpirun's, whose lines have been joined.
std::optional<LoggedExit> ExitInBox(std::string_view box) {
  static const Pattern kSignalled(R"(process rank (\d+) with PID \d+ on node (\S+) exited on signal (\d{1,2}))");
  static const Pattern kLeft(R"(has exited due to process rank (\d+) with PID \d+ on node (\S+))");
  static const Pattern kAborted(R"(MPI_ABORT was invoked on rank (\d+).*?(?i:errorcode):? (\d{1,3}))");
  static const Pattern kFailed(R"(exited with non-zero status.*Process name: \S*,(\d+)\] Exit code: +(\d{1,3}))");
  LoggedExit exit{.reporter = Reporter::kMpirun};
  int rank = 0;
  if (kSignalled.In(box, &rank, &exit.host, &exit.code)) {
    exit.code = -exit.code;
  } else if (!kLeft.In(box, &rank, &exit.host) && !kAborted.In(box, &rank, &exit.code) &&
             !kFailed.In(box, &rank, &exit.code)) {
    return std::nullopt;
  }
  if (exit.code == 0 && Mentions(box, "calling \"abort\"")) exit.code = 1;
  exit.rank = rank;
  return exit;
}

// Reads bash's "run.sh: line 2:     8 Killed    python train.py". Other shells print the description alone.
std::optional<int> SignalInShellsReport(std::string_view text) {
  static const Pattern kReport(R"(^\S+: line \d+: +\d+ +(.*))");
  re2::StringPiece rest;
  const bool of_bash = Mentions(text, ": line ") && kReport.In(text, &rest);
  if (of_bash) text = {rest.data(), rest.size()};
  for (const Signal& signal : kSignals) {
    if (!text.starts_with(signal.description)) continue;
    if (of_bash || Contains({"", "(core dumped)"}, Trim(text.substr(signal.description.size())))) return signal.number;
  }
  return std::nullopt;
}

// Reads the reports of torchrun, mpirun and shells.
class LauncherReader {
 public:
  explicit LauncherReader(LogEvents& events) : events_(&events) {}

  // Returns whether the line was one of theirs.
  bool Take(size_t index, const LogLine& line) {
    if (TakeFromBox(index, line) || TakeFromTorchrun(index, line.body())) return true;
    const std::optional<int> signal = SignalInShellsReport(line.body());
    if (signal) events_->exits.push_back({.line = index, .code = -*signal});
    return signal.has_value();
  }

  // Returns the rank of the entry of torchrun's summary that is being read.
  std::optional<int> summary_rank() const { return summary_rank_; }

 private:
  bool TakeFromTorchrun(size_t index, std::string_view text) {
    static const Pattern kFailed(R"(failed \(exitcode: (-?\d{1,3})\) local_rank: \d+ \(pid: (\d+)\))");
    static const Pattern kClosed(R"(Sending process (\d+) closing signal)");
    static const Pattern kRank(R"(^  rank +: (\d+) )");
    static const Pattern kEntry(R"(^  exitcode +: (-?\d{1,3}) \(pid: (\d+)\))");
    LoggedExit exit{.reporter = Reporter::kTorchrun, .line = index};
    if (int rank = 0; text.starts_with("  rank ") && kRank.In(text, &rank)) {
      summary_rank_ = rank;
    } else if (text.starts_with("  exitcode ") && kEntry.In(text, &exit.code, &exit.pid)) {
      exit.rank = summary_rank_;
      AddSummaryEntry(exit);
    } else if (Mentions(text, "(exitcode: ") && kFailed.In(text, &exit.code, &exit.pid)) {
      events_->exits.push_back(exit);
    } else if (Mentions(text, "closing signal") && kClosed.In(text, &exit.pid)) {
      closed_.insert(exit.pid);
    } else if (Mentions(text, " death signal, shutting down")) {
      events_->exits.push_back({.reporter = Reporter::kTorchrun, .line = index, .code = -kSigTerm});
    } else {
      return false;
    }
    return true;
  }

  // torchrun names the first process that it finds dead, and another may have been killed just before.
  void AddSummaryEntry(const LoggedExit& entry) {
    if (entry.code == -kSigTerm || closed_.contains(entry.pid)) return;
    if (events_->exits.empty()) return events_->exits.push_back(entry);
    LoggedExit& named = events_->exits.back();
    const auto was_killed = [](const LoggedExit& exit) { return exit.code < 0 && exit.code != -kSigAbort; };
    if (named.pid != entry.pid && (was_killed(named) || !was_killed(entry))) return;
    named.code = entry.code;
    named.rank = entry.rank;
    named.pid = entry.pid;
  }

  // Open MPI prints each message between two rules of 74 dashes. A program may print such a rule too.
  bool TakeFromBox(size_t index, const LogLine& line) {
    constexpr size_t kRuleWidth = 74;
    constexpr size_t kLongestBox = 2'000;
    const bool is_rule = line.text.size() == kRuleWidth && line.text.find_first_not_of('-') == std::string::npos;
    if (box_ && line.time - box_time_ > 10 * kOneWrite) box_.reset();
    if (!is_rule) {
      if (Mentions(line.text, "Traceback")) box_.reset();
      if (!box_) return false;
      const std::string_view words = Trim(line.text);
      if (SymptomOfLine(words))
        events_->errors.push_back({.form = Form::kLine, .first_line = index, .last_line = index, .message = {words}});
      if (!words.empty() && box_->box.size() < kLongestBox)
        box_->box.append(box_->box.empty() ? "" : " ").append(words);
      return true;
    }
    if (!box_) {
      box_ = Remark{.line = index};
      box_time_ = line.time;
      return true;
    }
    if (std::optional<LoggedExit> exit = ExitInBox(box_->box)) {
      exit->line = box_->line;
      events_->exits.push_back(*std::move(exit));
    } else if (!box_->box.empty() && !box_->box.starts_with("Primary job")) {
      events_->remarks.push_back(*box_);
    }
    box_.reset();
    return true;
  }

  LogEvents* events_;
  std::optional<int> summary_rank_;
  std::set<int> closed_;  // torchrun itself ended these processes.
  std::optional<Remark> box_;
  LogTime box_time_;
};

// Reads the errors in the lines of one rank, or in those that name none.
class ErrorReader {
 public:
  ErrorReader(std::span<const LogLine> lines, std::vector<LoggedError>& errors) : lines_(lines), errors_(&errors) {}

  // Returns whether the line was part of an error.
  bool Take(size_t index, std::optional<int> summary_rank) {
    std::string_view text = lines_[index].body();
    if (const size_t at = text.find("Traceback (most recent call last)"); at != std::string_view::npos) {
      StartTraceback(index, text.substr(0, at), summary_rank);
      return true;
    }
    if (state_ != State::kIdle && text.starts_with(margin_)) text.remove_prefix(margin_.size());
    if (state_ == State::kInMessage && ContinueMessage(index, text)) return true;
    if (const std::optional<Frame> frame = ReadFrame(text)) {
      // A syntax error has no heading, and the heading of another may be cut off.
      if (state_ != State::kInFrames) Start(index, State::kInFrames);
      AddFrame(*frame);
      return true;
    }
    if (state_ == State::kInFrames && ContinueFrames(index, text)) return true;
    if (state_ == State::kChained && Trim(text).empty()) return true;
    if (!IsFatalLine(text) && !TellsOfPeer(text)) return false;
    if (state_ == State::kInFrames) return false;
    Start(index, State::kInMessage);
    error().form = Form::kLine;
    error().message = {Trim(text.starts_with("  what():") ? text.substr(text.find(':') + 1) : text)};
    return true;
  }

 private:
  enum class State { kIdle, kInFrames, kInMessage, kChained };

  LoggedError& error() { return (*errors_)[current_]; }

  void Start(size_t index, State state) {
    const LogLine& line = lines_[index];
    const bool excused = index > 0 && line.time - lines_[index - 1].time < kOneWrite &&
                         IsWarning(lines_[index - 1].body()) && !IsMachinery(lines_[index - 1].body());
    current_ = errors_->size();
    errors_->push_back({.form = line.is_uncaught ? Form::kUncaught : Form::kInner,
                        .first_line = index,
                        .last_line = index,
                        .rank = line.rank,
                        .is_excused = excused});
    state_ = state;
    margin_ = {};
    has_frame_ = false;
    strays_ = 0;
  }

  void StartTraceback(size_t index, std::string_view lead, std::optional<int> summary_rank) {
    if (state_ == State::kInMessage &&
        (lead.ends_with("Original ") || error().message.back().ends_with("with the following error:"))) {
      error().wraps_another = true;
    } else if (state_ == State::kInMessage && lead.ends_with("  | ") && error().message.back().starts_with("+-")) {
      // It is one of a group of exceptions.
      error().wraps_another = true;
      margin_ = lead;
    } else if (state_ == State::kChained) {
      if (error().origin.empty()) error().origin = error().message;
      error().message.clear();
      error().wraps_another = false;
      has_frame_ = false;
    } else if (state_ != State::kInFrames || strays_ > 0 || lines_[index].time - written() > kOneWrite) {
      Start(index, State::kInFrames);
      if (lead.ends_with("  traceback : ")) {
        error().form = Form::kUncaught;
        error().rank = summary_rank;
        error().is_in_summary = true;
        margin_ = "  ";
      } else if (lead.ends_with("+ Exception Group ")) {
        margin_ = "  | ";
      } else if (lead.ends_with(": ") || lead.ends_with("] ") || lead == " ") {
        // pdsh, or a logger, starts every line so.
        margin_ = lead;
      }
    }
    state_ = State::kInFrames;
  }

  LogTime written() { return lines_[error().last_line].time; }

  void AddFrame(const Frame& frame) {
    const bool is_top = Contains({"<module>", "_run_module_as_main", ""}, frame.function);
    if (!has_frame_ && is_top && error().form == Form::kInner) error().form = Form::kTopLevel;
    if (IsOfLauncher(frame)) error().form = Form::kLauncher;
    if (!IsOfLibrary(frame))
      error().place = fmt::format("{}:{}", frame.file.substr(frame.file.rfind('/') + 1), frame.line);
    has_frame_ = true;
    strays_ = 0;
  }

  bool ContinueFrames(size_t index, std::string_view text) {
    constexpr int kMostStrays = 20;
    if (const std::string_view exception = ExceptionIn(text, has_frame_ && strays_ == 0); !exception.empty()) {
      error().message.push_back(exception);
      error().last_line = index;
      state_ = State::kInMessage;
      return true;
    }
    // Rich draws a box around the frames.
    if (text.empty() || text.starts_with(' ') || text.starts_with("│") || text.starts_with("╰")) return true;
    if (++strays_ > kMostStrays) state_ = State::kIdle;
    return false;
  }

  bool ContinueMessage(size_t index, std::string_view text) {
    if (MentionsAny(text, {"During handling of the above exception", "The above exception was the direct cause"})) {
      state_ = State::kChained;
      return true;
    }
    if (ReadFrame(text) && Mentions(error().message.front(), "RayTaskError")) {
      error().wraps_another = true;
      state_ = State::kInFrames;
      return true;
    }
    const bool goes_on = lines_[index].is_uncaught || lines_[index].time - written() < kOneWrite;
    if (!goes_on || StartsLikeALogRecord(text) || ReadFrame(text) || text.starts_with("terminate called")) {
      state_ = State::kIdle;
      return false;
    }
    if (Trim(text).empty() || error().message.size() >= kMostLinesOfMessage) return true;
    error().message.push_back(Trim(text));
    error().last_line = index;
    return true;
  }

  std::span<const LogLine> lines_;
  std::vector<LoggedError>* errors_;
  size_t current_ = 0;
  State state_ = State::kIdle;
  std::string_view margin_;  // This text stands before each line of the traceback.
  bool has_frame_ = false;
  int strays_ = 0;  // It counts the lines of other output since the last frame.
};

// Removes the tracebacks that never ended, and those that only say that another process has failed.
void RemoveWrappers(std::span<const LogLine> lines, LogEvents& events) {
  constexpr std::chrono::minutes kTimeToExit{1};
  std::vector<LoggedError> kept;
  for (LoggedError& error : events.errors) {
    if (error.message.empty() || Mentions(error.message.front(), "ChildFailedError")) continue;
    const bool is_from_launcher = error.form == Form::kLauncher;
    if (is_from_launcher && Mentions(error.message.front(), "SignalException")) continue;
    const bool child_has_spoken =
        (!events.exits.empty() && events.exits.front().line < error.first_line) ||
        (!kept.empty() && lines[error.first_line].time - lines[kept.back().last_line].time < kTimeToExit);
    if ((is_from_launcher || child_has_spoken) && Mentions(error.message.front(), "CalledProcessError")) continue;
    kept.push_back(std::move(error));
  }
  events.errors = std::move(kept);
}

}  // namespace

LogEvents FindEvents(std::span<const LogLine> lines) {
  LogEvents events;
  LauncherReader launchers(events);
  std::map<std::optional<int>, ErrorReader> readers;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (launchers.Take(i, lines[i])) continue;
    ErrorReader& reader = readers.try_emplace(lines[i].rank, lines, events.errors).first->second;
    if (!reader.Take(i, launchers.summary_rank()) && !IsMachinery(lines[i].body())) events.remarks.push_back({i});
  }
  RemoveWrappers(lines, events);
  return events;
}

}  // namespace jobgate::logs
