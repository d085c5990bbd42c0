#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "diagnose/logs/failure_classes.h"
#include "diagnose/logs/log_events.h"

// What one error's words say, and how it is quoted. Each quotation is masked and printable.
namespace jobgate::logs {

// Of what is quoted beside the root's error.
inline constexpr size_t kLongestAside = 200;

struct JudgedError {
  const LoggedError* logged = nullptr;
  LogTime time;
  const FailureClass* failure_class = nullptr;
  std::string_view telling_line;  // The one that shows its class or its symptom.
  std::optional<Symptom> symptom;
  bool is_vague = false;  // It is of a collective, and is in neither table, so it may be any rank's.
  bool went_on = false;   // The program printed more, later.

  bool is_traceback() const { return logged->form != LoggedError::Form::kLine; }
  bool is_fatal() const {
    return logged->form == LoggedError::Form::kUncaught || logged->form == LoggedError::Form::kTopLevel;
  }
};

// Borrows `logged`. Leaves `went_on` to the caller.
JudgedError JudgeError(const LoggedError& logged, LogTime time);

bool IsOfCommunication(std::string_view text);

// The same for texts that differ only in their numbers.
uint64_t LikenessOf(std::string text);

std::string QuoteStart(std::string_view line);
std::string QuoteSymptom(std::string_view line);
// Its first line, and whatever else says what went wrong: a worker's own exception, or the start of its chain.
std::string QuoteError(const JudgedError& error);

}  // namespace jobgate::logs
