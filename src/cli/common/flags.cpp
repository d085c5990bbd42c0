#include "cli/common/flags.h"

#include <CLI/CLI.hpp>

#include "base/failure.h"
#include "base/text.h"
#include "base/time.h"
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
          fmt::format("Judge pods as this Kubernetes release does, {} (default: {})", known, without_it))
      ->type_name("VERSION");
}

CLI::Option* AddDurationFlag(CLI::App& command, const std::string& name, std::chrono::seconds& value,
                             std::chrono::seconds least, const std::string& help) {
  const auto read = [name, least, &value](const std::string& text) {
    const auto duration = ParseDurationWithDays(text);
    if (!duration) throw Failure(fmt::format("{} is {}; write a duration such as 30s or 2m", name, Quote(text)));
    if (*duration < least) {
      throw Failure(fmt::format("{} is {}; it must be at least {}", name, Quote(text), FormatDuration(least)));
    }
    value = std::chrono::ceil<std::chrono::seconds>(*duration);
  };
  return command.add_option_function<std::string>(name, read, help)
      ->type_name("DURATION")
      ->default_str(FormatDuration(value));
}

}  // namespace jobgate
