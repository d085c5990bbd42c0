#pragma once

#include <string>
#include <vector>

#include "lint/linter.h"

namespace jobgate {

struct TestOutcome {
  bool has_jobs = false;
  std::vector<std::string> mismatches;
};

// Lints a file as its comments say, and compares each job with what they expect:
//   # expect: allow | warn RULE... | deny RULE... | mark-failed RULE...
//   # namespace: NS      # as: USER      # groups: GROUP...      # at: 2026-01-31
// Rules that are listed must be exactly those of the errors, or for `warn` of the warnings. `others` holds the
// runtimes. Throws Failure if the file cannot be read or a comment makes no sense.
TestOutcome TestAgainstComments(const Input& input, const Inputs& others, LintOptions options);

}  // namespace jobgate
