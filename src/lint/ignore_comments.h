#pragma once

#include <string_view>
#include <vector>

#include "lint/linter.h"

namespace jobgate {

// Applies each `# jobgate: ignore RULE[, RULE] -- reason` in `text` to the results of that text. A comment covers its
// own line or, if it stands alone, the next, and what is indented under that line. One that is malformed ignores
// nothing, and draws a warning.
void ApplyIgnoreComments(std::string_view text, const LintOptions& options, std::vector<Result>& results);

}  // namespace jobgate
