#include "cel/pattern.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"

namespace jobgate::cel {
namespace {

// These bound the compiled pattern and the states that RE2 remembers. Few patterns need the larger.
constexpr int64_t kSmallPatternBytes = int64_t{128} << 10U;
constexpr int64_t kLargePatternBytes = int64_t{2} << 20U;

// Each weight is the greater of the bytes that RE2 was seen to take, and its time in tens of nanoseconds.
constexpr size_t kLiteralWeight = 8;
constexpr size_t kOperatorWeight = 128;
constexpr size_t kFoldedRangeWeight = 512;
constexpr size_t kUnicodeClassWeight = size_t{16} << 10U;
constexpr size_t kRepetitionWeight = 32;
constexpr size_t kInstructionWeight = 40;

struct Repetitions {
  size_t least = 0;
  size_t most = 0;
};

// `text` is what follows the brace of {n}, {n,} or {n,m}.
Repetitions ReadRepetitions(std::string_view text) {
  constexpr size_t kMostRepetitions = 1000;  // RE2 refuses more.
  const auto take_number = [&text] {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return ParseWholly<size_t>(digits).value_or(0);
  };
  const size_t least = take_number();
  const bool is_range = text.starts_with(',');
  text.remove_prefix(is_range ? 1 : 0);
  const size_t most = is_range ? take_number() : 0;
  return {std::min(least, kMostRepetitions), std::min(std::max(least, most), kMostRepetitions)};
}

}  // namespace

// It heeds no escape, so that no quoting can hide a cost from it.
size_t PatternWeight(std::string_view pattern) {
  const bool may_fold_case = pattern.find("(?") != pattern.npos && pattern.find('i') != pattern.npos;
  size_t weight = 0;
  size_t optional_parts = 0;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const std::string_view rest = pattern.substr(i);
    const char first = rest[0];
    weight += IsAsciiAlphanumeric(first) ? kLiteralWeight : kOperatorWeight;
    if (first == '?' || first == '*' || first == '+') {
      ++optional_parts;
    } else if (first == '{') {
      const Repetitions repetitions = ReadRepetitions(rest.substr(1));
      weight += repetitions.most * kRepetitionWeight;
      optional_parts += repetitions.most - repetitions.least;
    } else if (first == '-' && may_fold_case) {
      weight += kFoldedRangeWeight;
    } else if (rest.starts_with("\\p") || rest.starts_with("\\P")) {
      weight += kUnicodeClassWeight;
    } else if (rest.starts_with("[:")) {
      weight += rest.size() / 8;  // RE2 searches all the rest for the end of the class's name.
    }
  }
  // Optional parts can share one exit, and RE2 then visits all of them for each.
  optional_parts = std::min<size_t>(optional_parts, INT32_MAX);
  return weight + optional_parts * optional_parts / 10;
}

std::unique_ptr<re2::RE2> CompilePattern(std::string_view pattern, const std::function<void(size_t bytes)>& charge) {
  const auto compile = [pattern](int64_t memory) {
    re2::RE2::Options options(re2::RE2::Quiet);
    options.set_max_mem(memory);
    return std::make_unique<re2::RE2>(re2::StringPiece(pattern.data(), pattern.size()), options);
  };
  const size_t weight = PatternWeight(pattern);
  charge(weight);
  std::unique_ptr<re2::RE2> compiled = compile(kSmallPatternBytes);
  if (compiled->ok()) charge(static_cast<size_t>(compiled->ProgramSize()) * kInstructionWeight);
  if (compiled->error_code() != re2::RE2::ErrorPatternTooLarge) return compiled;
  compiled.reset();
  charge(weight + kLargePatternBytes);
  return compile(kLargePatternBytes);
}

size_t PatternFootprint(const re2::RE2& pattern) {
  return std::max(static_cast<size_t>(pattern.options().max_mem()), PatternWeight(pattern.pattern()));
}

}  // namespace jobgate::cel
