#pragma once

#include <string_view>

#include "document/yaml/reader.h"

// Names the real cause of a syntax error, where the parser's own words would not. `text` starts on line `first_line`.
namespace jobgate {

inline constexpr std::string_view kNoBreakSpace = "\u00a0";

// Names a tab or a non-breaking space at or just above the error. If there is none, returns `error` as it is.
SyntaxError ExplainSyntaxError(std::string_view text, int first_line, const SyntaxError& error);

// Returns a template as if it had been rendered, line for line: an action that has its lines to itself is gone, and any
// other is a word. Nothing if the text has no action.
std::optional<std::string> WithoutActions(std::string_view text);
// Explains an error that the text does not have without its actions.
SyntaxError ExplainBraces(std::string_view text, int first_line, const SyntaxError& error);

// Names the invalid UTF-8 or UTF-16, or the control character at `offset`.
SyntaxError ExplainBadByte(std::string_view text, int first_line, size_t offset);

}  // namespace jobgate
