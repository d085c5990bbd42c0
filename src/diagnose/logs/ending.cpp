#include "diagnose/logs/ending.h"

#include <algorithm>
#include <functional>
#include <iterator>

#include "base/masking.h"
#include "base/text.h"
#include "diagnose/logs/judged_error.h"
#include "diagnose/logs/last_words.h"
#include "diagnose/logs/pattern.h"
#include "diagnose/logs/signals.h"

namespace jobgate::logs {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;
using ErrorForm = LoggedError::Form;

// A launcher may take this long to notice that a process has ended.
constexpr seconds kTimeToNotice{10};

// JAX's time-out at shutdown lists the healthy tasks, which are still at work. The one that came has ended early.
std::optional<int> TaskAloneAtBarrier(std::span<const std::string_view> message) {
  static const Pattern kFirst(R"(The first task at the barrier: (?:\S*task:)?(\d{1,9})\.)");
  for (size_t i = 1; i < message.size(); ++i) {
    int task = 0;
    if (message[i - 1].find("reached the barrier: 1/") != std::string_view::npos && kFirst.In(message[i], &task))
      return task;
  }
  return std::nullopt;
}

// Reads how one start of the program ended. torchrun may make several starts in one container.
class AttemptReader {
 public:
  // It has the lines from `begin` up to `end`.
  AttemptReader(std::span<const LogLine> lines, const LogEvents& events, size_t begin, size_t end,
                const ContainerEnd& status)
      : lines_(lines), status_(status) {
    const auto within = [&](const auto& all, auto line) {
      return std::span(std::ranges::lower_bound(all, begin, {}, line), std::ranges::lower_bound(all, end, {}, line));
    };
    remarks_ = within(events.remarks, &Remark::line);
    for (const Remark& remark : remarks_) {
      if (remark.box.empty()) last_output_ = lines[remark.line].time;
    }
    for (const LoggedError& error : within(events.errors, &LoggedError::first_line)) {
      JudgedError& judged = errors_.emplace_back(JudgeError(error, lines[error.first_line].time));
      judged.went_on = last_output_ > lines[error.last_line].time + milliseconds(100);
    }
    const auto fatal = std::find_if(errors_.rbegin(), errors_.rend(), std::mem_fn(&JudgedError::is_fatal));
    if (fatal != errors_.rend()) last_fatal_ = &*fatal;
    for (JudgedError& error : errors_) error.went_on = error.went_on || RaisedLater(error);
    for (const LoggedExit& exit : within(events.exits, &LoggedExit::line)) NoteExit(exit);
    if (!exit_ && status.exit_code.value_or(0) != 0) {
      const int number = SignalOfExitCode(*status.exit_code);
      code_ = number != 0 ? -number : *status.exit_code;
    }
  }

  AttemptReader(const AttemptReader&) = delete;
  AttemptReader& operator=(const AttemptReader&) = delete;

  Ending Read() {
    const JudgedError* blaming = FirstSymptom();
    if (blaming != nullptr && blaming->symptom) SetPeerError(*blaming, *blaming->symptom);
    const JudgedError* best = nullptr;
    Certainty certainty = Certainty::kDoubtful;
    for (const JudgedError& error : errors_) {
      const std::optional<Certainty> found = error.symptom ? std::nullopt : CertaintyOf(error, blaming);
      if (!error.symptom && found.value_or(Certainty::kDoubtful) == Certainty::kDoubtful) NoteSurvived(error);
      if (!found || (best != nullptr && !Outranks(error, *found, *best, certainty))) continue;
      best = &error;
      certainty = *found;
    }
    if (best != nullptr) SetOwnError(*best, certainty);
    if (best == nullptr && blaming != nullptr) NoteErrorInHand(*blaming);
    const bool is_explained =
        best != nullptr && (certainty == Certainty::kSure || (certainty == Certainty::kLikely && !WasKilledByItself()));
    if (!is_explained && code_ != 0 && !FollowsSymptom(blaming)) SetOwnExit();
    if (!is_explained && code_ == 0 && exit_ && blaming == nullptr) SetOwnExit();
    if (const LastWords words =
            FindLastWords(lines_, remarks_, blaming == nullptr ? lines_.size() : blaming->logged->first_line, 1);
        !words.is_warning)
      ending_.last_remark = Relayed(Trim(words.text), kLongestAside);
    return std::move(ending_);
  }

 private:
  void NoteExit(const LoggedExit& exit) {
    // A shell also reports the helpers that its script ends.
    if (exit.reporter == LoggedExit::Reporter::kShell && last_output_ > lines_[exit.line].time + kTimeToNotice) return;
    if (!exit_) {
      exit_ = exit;
      code_ = exit.code;
    } else if (exit_->host.empty() && exit_->rank == exit.rank) {
      exit_->host = exit.host;
    }
  }

  // Most ranks print little, so only their own exception may show that they outlived a line about a lost connection.
  bool RaisedLater(const JudgedError& error) const {
    if (!error.symptom || error.is_traceback() || last_fatal_ == nullptr || last_fatal_->symptom ||
        last_fatal_->is_vague)
      return false;
    const bool is_of_peer = error.symptom == Symptom::kTold || IsOfCommunication(error.telling_line);
    return last_fatal_->time > error.time + (is_of_peer ? seconds(60) : seconds(1));
  }

  bool is_relayed() const { return exit_ && exit_->reporter == LoggedExit::Reporter::kMpirun; }
  LogTime exit_time() const { return exit_ ? lines_[exit_->line].time : status_.time; }
  bool WasStopped() const { return code_ == -kSigTerm || code_ == -kSigInt || (code_ == -kSigKill && !exit_); }
  // Unlike an abort, such a signal is not how a process leaves after an exception.
  bool WasKilledByItself() const { return code_ < 0 && code_ != -kSigAbort && !WasStopped(); }

  // A symptom that the program outlived counts only if nothing else can be why it ended.
  const JudgedError* FirstSymptom() const {
    const auto weight = [](const JudgedError& error) {
      return std::pair(error.went_on && !error.is_fatal(), error.symptom == Symptom::kTold);
    };
    const JudgedError* first = nullptr;
    for (const JudgedError& error : errors_) {
      if (!error.symptom) continue;
      if (weight(error).first && last_output_ > error.time + std::chrono::minutes(1)) continue;
      if (first == nullptr || weight(error) < weight(*first)) first = &error;
    }
    return first;
  }

  static bool MayBeOneProcess(std::optional<int> one, std::optional<int> other) {
    return !one || !other || *one == *other;
  }

  // Whether the exit is only that of a process that had lost a peer.
  bool FollowsSymptom(const JudgedError* blaming) const {
    if (blaming == nullptr || (WasStopped() && exit_ && exit_->line < blaming->logged->first_line)) return false;
    if (WasKilledByItself() && (is_relayed() || code_ == -kSigKill)) return false;
    if (!blaming->is_traceback() && code_ > 0 &&
        FindLastWords(lines_, remarks_, lines_.size()).failure_class != nullptr)
      return false;
    if (is_relayed()) return blaming->is_traceback() && code_ <= 1;
    if (WasKilledByItself() && blaming->went_on && !blaming->is_fatal()) return false;
    if (blaming->logged->form == ErrorForm::kLauncher) return !exit_ || blaming->logged->first_line < exit_->line;
    // Another process of this pod may be the one that it lost.
    const bool goes_by_rank = WasKilledByItself() && blaming->logged->rank;
    return std::ranges::any_of(errors_, [&](const JudgedError& error) {
      const bool stands = error.symptom && (&error == blaming || !error.went_on || error.is_fatal());
      return stands && (!exit_ || MayBeOneProcess(error.logged->rank, exit_->rank)) &&
             (error.logged->rank || !goes_by_rank);
    });
  }

  // Returns nothing for an error that was caught, or that came after its process had lost a peer.
  std::optional<Certainty> CertaintyOf(const JudgedError& error, const JudgedError* blaming) const {
    const LoggedError& logged = *error.logged;
    const bool blames = blaming != nullptr && (!blaming->went_on || blaming->is_fatal());
    if (blames && blaming < &error && MayBeOneProcess(blaming->logged->rank, logged.rank) &&
        !(is_relayed() && error.is_traceback())) {
      return std::nullopt;
    }
    const Certainty at_best = error.is_vague ? Certainty::kLikely : Certainty::kSure;
    const bool failed = code_ != 0 || exit_;
    switch (logged.form) {
      case ErrorForm::kUncaught:
        return at_best;
      case ErrorForm::kLauncher:
        return error.went_on ? Certainty::kDoubtful : at_best;
      case ErrorForm::kLine:
        // A fatal line leaves its process no time to print more, and then to miss a peer. A model may print such text.
        if (error.went_on && blames && code_ > 0 && !is_relayed() && error.time < blaming->time)
          return Certainty::kDoubtful;
        return error.went_on && (!failed || exit_time() > error.time + kTimeToNotice) ? Certainty::kDoubtful : at_best;
      case ErrorForm::kInner:
        if (logged.is_excused || error.went_on) return std::nullopt;
        return code_ > 0 && !blames ? at_best : Certainty::kDoubtful;
      case ErrorForm::kTopLevel:
        break;
    }
    const std::optional<Certainty> found = CertaintyOfTopLevel(error, blames ? blaming : nullptr);
    return found ? std::max(found, std::optional(at_best)) : found;
  }

  // An uncaught exception looks just like one that the top of the program caught and printed. Only what follows tells.
  std::optional<Certainty> CertaintyOfTopLevel(const JudgedError& error, const JudgedError* blaming) const {
    const bool excused = error.logged->is_excused;
    const bool raised_again = last_fatal_ != nullptr && last_fatal_ > &error && !is_relayed() &&
                              (last_fatal_->symptom || last_fatal_->time > error.time + seconds(1) ||
                               last_fatal_->logged->form == ErrorForm::kUncaught);
    const bool fits_exit =
        is_relayed() ? code_ >= 0 : code_ == 1 && (blaming == nullptr || blaming->symptom == Symptom::kTold);
    if (fits_exit && !raised_again && !(excused && error.went_on)) {
      return error.went_on || excused ? Certainty::kLikely : Certainty::kSure;
    }
    // JAX ends a process that has raised only at its barrier, so the warning before the error may be chance.
    const bool waited_to_end =
        blaming != nullptr && blaming->symptom == Symptom::kTold && !raised_again && !error.went_on;
    if (excused && !waited_to_end) return std::nullopt;
    if (excused || raised_again || error.went_on) return Certainty::kDoubtful;
    return blaming == nullptr && !WasKilledByItself() && code_ != 0 ? Certainty::kSure : Certainty::kLikely;
  }

  // Of sure errors the first is the cause, and of others the last, since the program outlived those before.
  static bool Outranks(const JudgedError& later, Certainty its, const JudgedError& earlier, Certainty other) {
    if (its != other) return its < other;
    if (its != Certainty::kSure) return true;
    const auto says_less = [](const JudgedError& error) { return !error.is_fatal() && error.failure_class == nullptr; };
    return (says_less(earlier) && !says_less(later)) || (earlier.logged->form == ErrorForm::kInner && later.is_fatal());
  }

  // A `finally` that calls a collective waits for peers that never come, with the true error still in hand.
  void NoteErrorInHand(const JudgedError& blaming) {
    const std::vector<std::string_view>& origin = blaming.logged->origin;
    if (origin.empty() || !blaming.is_fatal() || std::ranges::any_of(origin, IsOfCommunication) ||
        SymptomOfLine(origin.front()))
      return;
    OwnError own{.certainty = Certainty::kDoubtful,
                 .time = blaming.time,
                 .text = QuoteStart(origin.front()),
                 .rank = blaming.logged->rank};
    own.likeness = LikenessOf(own.text);
    ending_.own = std::move(own);
  }

  void NoteSurvived(const JudgedError& error) {
    constexpr size_t kMostNoted = 16;
    if (ending_.survived.size() < kMostNoted) ending_.survived.push_back(LikenessOf(QuoteError(error)));
  }

  void Show(size_t first, size_t last) {
    ending_.first_line = first;
    ending_.last_line = last;
  }

  void SetPeerError(const JudgedError& error, Symptom symptom) {
    static const Pattern kPeer(R"((?:by peer|Read error|by remote peer) \[?([\w.:-]+?)[\]<])");
    static const Pattern kEnqueued(R"([Ll]ast enqueued (?:NCCL )?work: (\d{1,15}))");
    PeerError peer{.symptom = symptom, .time = error.time, .text = QuoteSymptom(error.telling_line)};
    for (const std::string_view line : error.logged->message) kPeer.In(line, &peer.peer);
    for (const JudgedError& other : errors_) {
      if (!other.symptom) continue;
      if (!peer.alone_at_barrier) peer.alone_at_barrier = TaskAloneAtBarrier(other.logged->message);
      int64_t number = 0;
      if (kEnqueued.In(other.logged->message.front(), &number))
        peer.last_enqueued = std::min(peer.last_enqueued.value_or(number), number);
    }
    ending_.of_peer = std::move(peer);
    Show(error.logged->first_line, error.logged->last_line);
  }

  void SetOwnError(const JudgedError& error, Certainty certainty) {
    static const Pattern kSurroundings(
        R"((?i)cuda|cublas|cudnn|\bhip|gpu|xla|device|OSError|connection|timeout|timed out|http)");
    const LoggedError& logged = *error.logged;
    OwnError own{.certainty = certainty,
                 .time = error.time,
                 .text = QuoteError(error),
                 .place = Relayed(logged.place, kLongestAside),
                 .rank = logged.rank,
                 .failure_class = error.failure_class,
                 .is_vague = error.is_vague};
    own.likeness = LikenessOf(own.text);
    own.is_program_bug = error.is_traceback() && !kSurroundings.In(own.text) && !IsOfCommunication(own.text);
    // After a crash, mpirun may name a peer that noticed it and aborted.
    const bool names_peer = is_relayed() && !error.is_traceback() && code_ >= 0;
    if (exit_ && !names_peer && MayBeOneProcess(own.rank, exit_->rank)) {
      if (!own.rank) own.rank = exit_->rank;
      own.host = exit_->host;
    }
    if (!error.is_traceback() && code_ < 0 && !WasStopped()) own.text += ", and then " + DescribeSignal(signal());
    // NCCL gives its reason in a warning, and then raises an error that names none.
    if (own.is_vague) {
      if (const LastWords words = FindLastWords(lines_, remarks_, logged.first_line); words.failure_class != nullptr) {
        own.text += ", after " + QuoteStart(words.text);
        own.failure_class = words.failure_class;
        own.is_vague = false;
        if (certainty == Certainty::kLikely) own.certainty = Certainty::kSure;
      }
    }
    ending_.own = std::move(own);
    Show(logged.first_line, logged.last_line);
  }

  int signal() const { return static_cast<int>(-code_); }

  // Words the exit of a process that left no traceback.
  void SetOwnExit() {
    OwnError own{.time = exit_time(), .is_bare = !exit_};
    const size_t line = exit_ ? exit_->line : lines_.size();
    if (exit_) {
      own.rank = exit_->rank;
      own.host = exit_->host;
    }
    Show(line - std::min<size_t>(line, 5), line);
    if (code_ < 0) {
      own.text =
          fmt::format("{} {}", WasStopped() ? "it was stopped by" : "its process died of", DescribeSignal(signal()));
      own.failure_class = ClassOfLine(own.text);
      own.is_signal = WasKilledByItself();
      if (WasStopped()) own.certainty = Certainty::kStopped;
      // The followers of a failure often abort.
      if (code_ == -kSigAbort) own.certainty = Certainty::kWordless;
    } else {
      own.text =
          code_ == 0 ? "a process exited without calling MPI_Finalize" : fmt::format("it exited with code {}", code_);
      own.certainty = Certainty::kWordless;
    }
    if (code_ >= 0 || code_ == -kSigAbort) AddLastWords(line, own);
    own.likeness = LikenessOf(own.text);
    ending_.own = std::move(own);
  }

  void AddLastWords(size_t end, OwnError& own) {
    // mpirun relays a process's output and reports its end in no fixed order.
    const LastWords words = FindLastWords(lines_, remarks_, is_relayed() ? lines_.size() : end);
    if (words.text.empty() || (!words.is_error && (code_ < 0 || words.is_warning))) return;
    own.is_bare = false;
    const std::string quote = QuoteStart(words.text);
    Show(words.line, words.line);
    if (!words.is_error) {
      own.text += ", and its last line was: " + quote;
      return;
    }
    own.text = fmt::format("{}, and then {}", quote, own.text);
    own.failure_class = words.failure_class;
    own.certainty = Certainty::kSure;
    own.time = std::max(lines_[words.line].time, own.time - kTimeToNotice);
  }

  std::span<const LogLine> lines_;
  ContainerEnd status_;
  std::span<const Remark> remarks_;
  std::optional<LogTime> last_output_;
  std::vector<JudgedError> errors_;
  const JudgedError* last_fatal_ = nullptr;
  std::optional<LoggedExit> exit_;
  int64_t code_ = 0;  // The log gives it, or else the status. It is negative for a signal, and 0 with no failure.
  Ending ending_;
};

// Returns the lines at which torchrun's last attempt and the one before it begin. Both are 0 if it made only one.
std::pair<size_t, size_t> StartsOfLastAttempts(const LogEvents& events) {
  std::pair<size_t, size_t> starts;
  std::vector<size_t> ends;
  for (const LoggedExit& exit : events.exits) {
    if (exit.reporter == LoggedExit::Reporter::kTorchrun) ends.push_back(exit.line);
  }
  if (ends.empty()) return starts;
  // After the last report come only torchrun's own last words, unless it has started the workers again.
  const auto is_of_new_worker = [&](const LoggedError& error) {
    return error.first_line > ends.back() && error.form != ErrorForm::kLauncher && error.form != ErrorForm::kLine &&
           !error.is_in_summary;
  };
  if (!std::ranges::any_of(events.errors, is_of_new_worker)) ends.pop_back();
  for (const size_t end : ends) starts = {end + 1, starts.first};
  return starts;
}

}  // namespace

Ending ReadEnding(std::span<const LogLine> lines, const ContainerEnd& end) {
  constexpr size_t kLinesOfSilence = 15;
  const LogEvents events = FindEvents(lines);
  const auto [last, before] = StartsOfLastAttempts(events);
  Ending ending = AttemptReader(lines, events, last, lines.size(), end).Read();
  // Workers that are started again may fail only because the first failure has left them out of step.
  if (last > 0 && (!ending.own || ending.own->certainty > Certainty::kLikely)) {
    Ending earlier = AttemptReader(lines, events, before, last, end).Read();
    if (earlier.own && earlier.own->certainty == Certainty::kSure) {
      earlier.own->certainty = Certainty::kLikely;
      earlier.of_peer = ending.of_peer;
      ending = std::move(earlier);
    }
  }
  if (!ending.own && !ending.of_peer) {
    ending.first_line = lines.size() - std::min(lines.size(), kLinesOfSilence);
    ending.last_line = lines.size();
  }
  return ending;
}

}  // namespace jobgate::logs
