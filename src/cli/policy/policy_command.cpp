#include <CLI/CLI.hpp>

#include "base/failure.h"
#include "base/text.h"
#include "cli/common/commands.h"
#include "cli/common/lint_flags.h"
#include "engine/catalog.h"
#include "engine/selection.h"
#include "lint/linter.h"
#include "policy/load.h"
#include "policy/requirements.h"

namespace jobgate {
namespace {

// The shipped webhooks send neither a declared kind nor a Job that is not selected.
void PrintNeededRules(const PolicySet& set, const std::string& path) {
  bool needed = !set.declared_kinds.empty();
  for (const KindDeclaration& declared : set.declared_kinds) {
    fmt::print("kind {}.{} is valid\n", declared.kind, declared.group);
  }
  for (const Kind* kind : BuiltInCatalog().kinds()) {
    const Policy* policy = PolicyThatSelectsAll(&set, kind->info());
    if (policy == nullptr) continue;
    fmt::print("policy {} holds for every {}, but the shipped webhooks send only those with accelerators or a queue\n",
               policy->name, kind->info().name());
    needed = true;
  }
  if (needed)
    fmt::print("this needs wider webhook rules, which this prints: jobgate manifests webhooks --policy {}\n",
               Printable(path));
}

int CheckPolicy(const std::string& path) {
  const std::vector<PolicyFile> files = ReadPolicyFiles(path);
  PolicySet set;
  try {
    set = ParsePolicies(files, BuiltInCatalog().vocabulary());
  } catch (const Failure& faults) {
    fmt::print(stderr, "{}\n", faults.what());
    return kExitRefused;
  }
  for (const Policy* policy : set.All()) {
    fmt::print("policy {} is valid\n", policy->name);
    for (const Exception& exception : policy->exceptions) {
      if (CurrentTime() + kExpiryNotice < exception.until) continue;
      fmt::print("  the exception for {} {} at {}\n", Quote(exception.reason),
                 CurrentTime() < exception.until ? "expires" : "expired", FormatTime(exception.until));
    }
    for (const std::string& conflict : FindRefusedDefaults(*policy, set)) fmt::print("  warning: {}\n", conflict);
    for (const std::string& idle : FindIdleCaps(*policy)) fmt::print("  warning: {}\n", idle);
  }
  PrintNeededRules(set, path);
  fmt::print("hash {}\n", set.hash);
  return kExitOk;
}

int TestPolicy(const std::string& path, const std::vector<std::string>& job_paths) {
  const PolicySet policies = LoadPolicies(path);
  const Catalog catalog(BuiltInCatalog(), policies);
  const Inputs inputs = FindInputs(job_paths);
  if (!inputs.troubles.empty()) throw Failure(Join(inputs.troubles, "\n"));
  FileIndexes indexes;
  int passed = 0;
  int failed = 0;
  for (const Input& input : inputs.files) {
    const TestOutcome outcome =
        TestAgainstComments(input, inputs, indexes, {.settings = {.policies = &policies, .catalog = &catalog}});
    if (!outcome.has_jobs) continue;
    ++(outcome.mismatches.empty() ? passed : failed);
    fmt::print("{} {}\n", outcome.mismatches.empty() ? "ok  " : "FAIL", Printable(input.name()));
    for (const std::string& mismatch : outcome.mismatches) fmt::print("     {}\n", mismatch);
  }
  if (passed + failed == 0) throw Failure("no job found, so nothing was tested");
  fmt::print("{} passed, {} failed\n", passed, failed);
  return failed > 0 ? kExitRefused : kExitOk;
}

}  // namespace

void AddPolicyCommand(CLI::App& app, int& exit_code) {
  struct Arguments {
    std::string policy;
    std::vector<std::string> jobs;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command =
      *app.add_subcommand("policy", "Check a policy, test it on jobs, try an expression, or print its schema");
  command.require_subcommand(1);

  CLI::App& check = *command.add_subcommand("check", "Report every fault in a policy, with its line");
  check.add_option("policy", arguments->policy, "A policy file, or a folder of them")->type_name("POLICY")->required();
  check.footer("Exits 0 if it is valid, 1 if not, 2 if it cannot be read.");
  check.callback([arguments, &exit_code] { exit_code = CheckPolicy(arguments->policy); });

  CLI::App& test = *command.add_subcommand("test", "Compare jobs' verdicts with the ones that their comments expect");
  test.add_option("policy", arguments->policy, "A policy file, or a folder of them")->type_name("POLICY")->required();
  test.add_option("jobs", arguments->jobs, "Job files, or folders of them")->type_name("JOBS")->required();
  test.footer(
      "Each job file starts with comments, of which only the first is required:\n"
      "  # expect: deny policy/gpus\n"
      "  # namespace: research-vision\n"
      "  # namespace-labels: tier=gpu\n"
      "  # as: alice\n"
      "  # groups: interns\n"
      "  # at: 2026-06-01\n\n"
      "The verdict is allow, warn, deny or mark-failed. Any rules after it must be exactly those of the errors, or for "
      "warn those of the warnings.");
  test.callback([arguments, &exit_code] { exit_code = TestPolicy(arguments->policy, arguments->jobs); });

  AddEvalCommand(command, exit_code);

  command.add_subcommand("schema", "Print the JSON Schema of a policy, for editors")->callback([] {
    fmt::print("{}", EmbeddedSchemaFile("policy.schema.json"));
  });
}

}  // namespace jobgate
