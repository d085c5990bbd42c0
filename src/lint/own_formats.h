#pragma once

#include <string_view>
#include <vector>

#include "document/reader.h"
#include "lint/linter.h"

namespace jobgate {

// Lints the jobs in `text` that are no Kubernetes objects, once for each of LintOptions::candidates. `documents` is
// `text` as kubectl reads it; those that were such jobs or their header are taken out of it.
std::vector<Result> LintOwnFormats(const Input& input, std::string_view text, std::vector<Document>& documents,
                                   const LintOptions& options, const Context& context);

}  // namespace jobgate
