#pragma once

#include <string_view>

#include "document/reader.h"

// Names the real cause of a syntax error, where the parser's own words would not. `text` starts on line `first_line`.
namespace jobgate {

inline constexpr std::string_view kNoBreakSpace = "\u00a0";

// For a tab, a non-breaking space or an unrendered template at or just above the error; else `error` as it is.
SyntaxError ExplainSyntaxError(std::string_view text, int first_line, const SyntaxError& error);

// For the invalid UTF-8 or the control character at `offset`.
SyntaxError ExplainBadByte(std::string_view text, int first_line, size_t offset);

}  // namespace jobgate
