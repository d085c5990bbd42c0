#pragma once

#include <vector>

#include "lint/linted_text.h"

namespace jobgate {

// Lints the jobs in `text` that are no Kubernetes objects, once for each of LintOptions::candidates, and takes them and
// their header out of its documents.
std::vector<Result> LintOwnFormats(LintedText& text, const Context& context);

}  // namespace jobgate
