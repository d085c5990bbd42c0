#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/common/commands.h"

namespace jobgate {

// A .jobgate.yaml: values for lint's flags, under the flags' own names, and a namespace for each path.
class LintConfig {
 public:
  // The nearest such file at or above the folder that holds all of `paths`, or else the current folder. It looks no
  // higher than the root of a Git repository. Empty if there is none.
  static std::string Find(const std::vector<std::string>& paths);

  LintConfig() = default;
  // Gives each flag of `command` that the command line left out its value from the file. Throws Failure, with the
  // line, for a fault in the file.
  LintConfig(const std::string& path, CLI::App& command);

  // Paths in the file start from here. Empty if there is no file.
  const std::string& folder() const { return folder_; }
  // That of the longest pattern that matches; empty if none does.
  std::string NamespaceOf(const std::string& file) const;

 private:
  class Reader;

  std::string folder_;
  std::vector<std::pair<std::string, std::string>> namespaces_;  // Patterns and namespaces, the longest first.
};

}  // namespace jobgate
