#include "cli/common/lint_flags.h"

#include <CLI/CLI.hpp>

#include "base/failure.h"
#include "base/text.h"
#include "kube/versions.h"

namespace jobgate {

void AddKubernetesVersionFlag(CLI::App& command, std::optional<int>& minor, std::string_view without_it) {
  const std::string known = fmt::format("1.{} to 1.{}", kOldestKubernetes, kNewestKubernetes);
  const auto read = [&minor, known](const std::string& text) {
    minor = ParseKubernetesMinor(text);
    if (minor >= kOldestKubernetes && minor <= kNewestKubernetes) return;
    throw Failure(fmt::format("--kubernetes-version is {}; write a version from {}", Quote(text), known));
  };
  command
      .add_option_function<std::string>(
          "--kubernetes-version", read,
          fmt::format("Judge pods as this release does, {}; by default {}", known, without_it))
      ->type_name("VERSION");
}

}  // namespace jobgate
