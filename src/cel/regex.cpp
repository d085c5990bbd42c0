#include <re2/re2.h>

#include <memory>
#include <optional>
#include <vector>

#include "cel/functions.h"
#include "cel/pattern.h"
#include "cel/print.h"
#include "cel/unicode.h"

namespace jobgate::cel {
namespace {

// Calls `use` with the call's pattern, having charged for a search of the whole text.
template <typename Use>
Value WithPattern(const Call& call, Use use) {
  std::unique_ptr<re2::RE2> compiled;
  const re2::RE2* pattern = call.pattern;
  if (pattern == nullptr) {
    constexpr size_t kWeightPerCost = 4;
    call.evaluation.Charge(500);
    compiled = CompilePattern(call[1].text(), [&](size_t weight) { call.evaluation.Charge(weight / kWeightPerCost); });
    pattern = compiled.get();
    if (!pattern->ok()) return call.evaluation.Error("{} is not a regular expression", Brief(call[1], call.evaluation));
  }
  call.evaluation.Charge(4 + call[0].text().size() * static_cast<size_t>(pattern->ProgramSize()) / 16);
  return use(*pattern);
}

std::optional<std::string_view> NextMatch(const re2::RE2& pattern, std::string_view text, size_t from) {
  re2::StringPiece match;
  if (!pattern.Match({text.data(), text.size()}, from, text.size(), re2::RE2::UNANCHORED, &match, 1))
    return std::nullopt;
  return std::string_view(match.data(), match.size());
}

Value MatchesPattern(const Call& call) {
  return WithPattern(call, [&](const re2::RE2& pattern) {
    return Value::Bool(re2::RE2::PartialMatch({call[0].text().data(), call[0].text().size()}, pattern));
  });
}

Value FindMatch(const Call& call) {
  return WithPattern(
      call, [&](const re2::RE2& pattern) { return Value::String(NextMatch(pattern, call[0].text(), 0).value_or("")); });
}

Value FindAllMatches(const Call& call) {
  return WithPattern(call, [&](const re2::RE2& pattern) {
    const std::string_view text = call[0].text();
    const auto most = static_cast<size_t>(call.size() == 3 ? call[2].integer() : -1);
    std::vector<Value> matches;
    size_t last_end = std::string_view::npos;
    for (size_t from = 0; from <= text.size() && matches.size() < most;) {
      // Each search may read on to the end.
      call.evaluation.Charge(8 + (text.size() - from) * static_cast<size_t>(pattern.ProgramSize()) / 64);
      const std::optional<std::string_view> match = NextMatch(pattern, text, from);
      if (!match) break;
      const size_t end = static_cast<size_t>(match->data() - text.data()) + match->size();
      // As in Go, an empty match just after another is not one.
      if (end != last_end) matches.push_back(Value::String(*match));
      last_end = end;
      from = match->empty() ? NextCharacter(text, end) : end;
    }
    return call.evaluation.List(matches);
  });
}

}  // namespace

Library RegexLibrary() {
  return {
      {"string.matches(pattern) bool", MatchesPattern},
      {"matches(string, pattern) bool", MatchesPattern},
      {"string.find(pattern) string", FindMatch},
      {"string.findAll(pattern) list", FindAllMatches},
      {"string.findAll(pattern, int) list", FindAllMatches},
  };
}

}  // namespace jobgate::cel
