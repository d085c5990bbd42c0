#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/commands.h"
#include "lint/linter.h"

namespace jobgate {

// The flags that say how files are judged, which `lint` and `default` share.
class LintFlags {
 public:
  void AddTo(CLI::App& command);
  // Loads the policy and the CRDs. The result points into this object. Throws Failure.
  LintOptions Load();

 private:
  std::string policy_path_;
  std::vector<std::string> crd_paths_;
  LintOptions options_;
  PolicySet policies_;
  std::optional<Catalog> catalog_;
};

// For CLI::Option::check. An unset variable in a CI script must not quietly mean "no policy".
std::string RefuseEmptyPath(const std::string& path);

// Throws Failure, with every fault and its line, if it is broken.
PolicySet LoadPolicies(const std::string& path);

// Whether `descriptor` is a terminal that takes colour, and NO_COLOR is not set.
bool WantsColour(int descriptor);

}  // namespace jobgate
