#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "diagnose/logs/failure_classes.h"
#include "diagnose/logs/log_events.h"

// These functions judge what one error's words say, and quote them. Each quotation is masked and printable.
namespace jobgate::logs {

// Whatever is quoted beside the root's error is cut to this length.
inline constexpr size_t kLongestAside = 200;

struct JudgedError {
  const LoggedError* logged = nullptr;
  LogTime time;
  const FailureClass* failure_class = nullptr;
  std::string_view telling_line;  // This line shows its class or its symptom.
  std::optional<Symptom> symptom;
  bool is_vague = false;  // It comes from a collective and has no class, so any rank may have caused it.
  bool went_on = false;   // The program printed more, later.

  bool is_traceback() const { return logged->form != LoggedError::Form::kLine; }
  bool is_fatal() const {
    return logged->form == LoggedError::Form::kUncaught || logged->form == LoggedError::Form::kTopLevel;
  }
};

// Borrows `logged`. Leaves `went_on` to the caller.
JudgedError JudgeError(const LoggedError& logged, LogTime time);

// Whether the text names a library that ranks talk through, such as NCCL or Gloo.
bool IsOfCommunication(std::string_view text);

// Returns a hash that is the same for texts that differ only in their numbers.
uint64_t LikenessOf(std::string text);

std::string QuoteStart(std::string_view line);
std::string QuoteSymptom(std::string_view line);
// Quotes the first line, and whatever else says what went wrong: a worker's own exception, or the start of its chain.
std::string QuoteError(const JudgedError& error);

}  // namespace jobgate::logs
