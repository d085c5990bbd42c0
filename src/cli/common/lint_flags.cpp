#include "cli/common/lint_flags.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdlib>

#include "base/failure.h"
#include "base/text.h"
#include "cli/common/flags.h"
#include "engine/catalog.h"
#include "kube/names.h"
#include "lint/linter.h"
#include "policy/load.h"

namespace jobgate {

std::string RefuseEmptyPath(const std::string& path) { return path.empty() ? "the path is empty" : ""; }

void LintFlags::AddTo(CLI::App& command) {
  command.add_option("--policy", policy_path_, "A policy file, or a folder of them")
      ->type_name("PATH")
      ->check(RefuseEmptyPath);
  command
      .add_option("-n,--namespace", options_.namespace_name,
                  "The namespace of objects that name none (default: default)")
      ->type_name("NS");
  command
      .add_option_function<std::vector<std::string>>(
          "--namespace-labels",
          [this](const std::vector<std::string>& pairs) { options_.settings.namespace_labels = ReadLabelPairs(pairs); },
          "The labels of the jobs' namespace, for a policy that reads them; '' for none")
      ->type_name("KEY=VALUE,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  AddKubernetesVersionFlag(command, options_.settings.versions.kubernetes_minor);
  command.add_option("--as", options_.user.name, "The submitting user, for a policy's exceptions")->type_name("USER");
  command.add_option("--as-group", options_.user.groups, "A group of that user; may be repeated")
      ->type_name("GROUP")
      ->allow_extra_args(false);
  command
      .add_option("--crd", crd_paths_, "Check jobs against these CRDs and their CEL rules, not the built-in schemas")
      ->type_name("PATH")
      ->allow_extra_args(false);
}

LintOptions LintFlags::Load() {
  if (const auto fault = FindNameFault(options_.namespace_name, NameFormat::kDnsLabel)) {
    throw Failure(fmt::format("the namespace {} {}; {}", Quote(options_.namespace_name), fault->problem, fault->fix));
  }
  if (!policy_path_.empty())
    policies_ = ParsePolicies(ReadPolicyFiles(policy_path_), BuiltInCatalog().vocabulary(), options_.namespace_name);
  options_.settings.policies = &policies_;
  options_.settings.catalog = &catalog_.emplace(BuiltInCatalog(), policies_);
  if (!crd_paths_.empty()) {
    UseCrds(crd_paths_, options_);
    fmt::print(stderr, "jobgate: the given CRDs replace the built-in schemas\n");
  }
  return options_;
}

PolicySet LoadPolicies(const std::string& path) {
  return ParsePolicies(ReadPolicyFiles(path), BuiltInCatalog().vocabulary());
}

bool WantsColour(int descriptor) {
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (no_colour == nullptr || *no_colour == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace jobgate
