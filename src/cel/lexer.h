#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cel/evaluation.h"
#include "cel/value.h"

namespace jobgate::cel {

struct Token {
  enum class Kind : uint8_t { kEnd, kSymbol, kName, kQuotedName, kLiteral };

  Kind kind = Kind::kEnd;
  std::string_view text;  // Part of the source.
  // Only a literal has one. An int holds its size, without a sign, and so may be 2^63.
  Value value;
};

// The last token is kEnd. The text of string literals is kept in `constants`. Throws Failure.
std::vector<Token> Tokenize(std::string_view source, Evaluation& constants);

}  // namespace jobgate::cel
