#pragma once

#include <string>
#include <vector>

#include "lint/linter.h"

namespace jobgate {

// Makes one CRD replace the built-in schema. Returns how many of its versions are of a known kind. Throws Failure if it
// is malformed. A CRD that takes any field says less than the built-in schema, and replaces it only if `is_given`.
int UseCrd(const Field& crd, Settings& settings, bool is_given = false);

// Makes the CRDs in these files and folders replace the built-in schemas. Throws Failure if one cannot be read, or if
// none is of a kind that jobgate knows.
void UseCrds(const std::vector<std::string>& paths, LintOptions& options);

}  // namespace jobgate
