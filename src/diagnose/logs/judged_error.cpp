#include "diagnose/logs/judged_error.h"

#include <algorithm>

#include "base/masking.h"
#include "base/text.h"
#include "diagnose/logs/pattern.h"

namespace jobgate::logs {
namespace {

constexpr size_t kLongestQuote = 300;

// A database or an object store can hang up, or time out, in the same words as a peer.
bool IsOfAnotherService(std::span<const std::string_view> lines) {
  static const Pattern kOthers(R"(^(Connection\w*Error|BrokenPipeError|TimeoutError|OSError|\w+\.[\w.]+): )");
  static const Pattern kFrameworks(R"(^(torch|jax|ray|mpi4py|horovod|deepspeed|tensorflow))");
  return kOthers.In(lines.front()) && !kFrameworks.In(lines.front()) && std::ranges::none_of(lines, IsOfCommunication);
}

// A class outranks a symptom, since NCCL and its watchdog wrap both in the same words.
void JudgeWords(std::span<const std::string_view> lines, JudgedError& error) {
  for (const std::string_view line : lines) {
    const FailureClass* found = ClassOfLine(line);
    if (found == nullptr || (error.failure_class != nullptr && error.failure_class <= found)) continue;
    error.failure_class = found;
    error.telling_line = line;
  }
  if (error.failure_class != nullptr) return;
  for (const std::string_view line : lines) {
    const std::optional<Symptom> found = SymptomOfLine(line);
    if (!found || (error.symptom && *error.symptom <= *found)) continue;
    if (*found >= Symptom::kTimedOut && error.is_traceback() && IsOfAnotherService(lines)) continue;
    error.symptom = found;
    error.telling_line = line;
  }
}

}  // namespace

JudgedError JudgeError(const LoggedError& logged, LogTime time) {
  JudgedError error{.logged = &logged, .time = time};
  // What is raised while a peer's loss is handled follows from that loss.
  JudgeWords(logged.origin, error);
  if (!error.symptom) JudgeWords(logged.message, error);
  if (logged.form == LoggedError::Form::kLauncher && error.symptom > Symptom::kTold) error.symptom = Symptom::kTold;
  error.is_vague = error.failure_class == nullptr && IsOfCommunication(logged.message.front());
  return error;
}

bool IsOfCommunication(std::string_view text) {
  static const Pattern kCommunication(R"((?i)gloo|nccl|c10d|Dist\w+Error|coordination|\bMPI_ERR)");
  return kCommunication.In(text);
}

uint64_t LikenessOf(std::string text) {
  std::erase_if(text, IsDigit);
  return HashText(text);
}

// Long errors go on to give advice, so this keeps their first sentences, and at least as much as shows their class.
std::string QuoteStart(std::string_view line) {
  constexpr size_t kShortest = 100;
  constexpr size_t kLongest = 1'000;
  std::string text = Relayed(Trim(line), kLongest);
  if (text.size() > kLongestQuote) {
    const size_t stop = text.rfind(". ", kLongestQuote);
    std::string start =
        stop != std::string::npos && stop > kShortest ? text.substr(0, stop) : Shorten(text, kLongestQuote);
    if (ClassOfLine(start) == ClassOfLine(text)) text = std::move(start);
  }
  if (text.ends_with('.') && !text.ends_with("..")) text.pop_back();
  return text;
}

// Gloo starts its errors with the path of its source file, which is longer than what it has to say.
std::string QuoteSymptom(std::string_view line) {
  static const RE2 kSourceFile(R"(\[[^\] ]*/[^\] ]*:\d+\] )", RE2::Latin1);
  std::string text = QuoteStart(line);
  RE2::Replace(&text, kSourceFile, "");
  return Shorten(text.substr(0, text.find(". This ")), kLongestAside);
}

std::string QuoteError(const JudgedError& error) {
  const LoggedError& logged = *error.logged;
  const std::string_view head = logged.message.front();
  std::string text = QuoteStart(head);
  std::vector<std::string_view> quoted = {head};
  const auto add = [&](std::string_view joint, std::string_view line) {
    const auto has_it = [line](std::string_view earlier) { return earlier.find(line) != std::string_view::npos; };
    if (std::ranges::any_of(quoted, has_it)) return;
    text.append(joint).append(QuoteStart(line));
    quoted.push_back(line);
  };
  const bool is_unfinished = head.ends_with(':') || head.find(':') == std::string_view::npos;
  const bool is_whole = logged.form == LoggedError::Form::kUncaught && error.failure_class == nullptr;
  if (logged.wraps_another) {
    static const Pattern kException(R"(^[\w.]+: )");
    const auto inner = std::find_if(logged.message.rbegin(), logged.message.rend(),
                                    [](std::string_view line) { return kException.In(line); });
    if (inner != logged.message.rend()) add(" ", *inner);
  } else if (error.is_traceback() && (is_unfinished || is_whole)) {
    for (size_t i = 1; i < std::min<size_t>(logged.message.size(), 4); ++i) {
      if (!IsAdvice(logged.message[i])) add(" ", logged.message[i]);
    }
  }
  if (!logged.origin.empty()) add(", after ", logged.origin.front());
  add(" ... ", error.telling_line);
  return text;
}

}  // namespace jobgate::logs
