#include <unistd.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "base/failure.h"
#include "base/text.h"
#include "cli/common/lint_flags.h"
#include "document/yaml/writer.h"
#include "lint/reports/report.h"

namespace jobgate {
namespace {

struct DefaultArguments {
  LintFlags flags;
  std::vector<std::string> paths;
  bool patch = false;
};

int RunDefault(DefaultArguments& arguments) {
  LintOptions options = arguments.flags.Load();
  options.keep_objects = true;
  const std::unique_ptr<Report> report = MakeTextReport(std::cerr, WantsColour(STDERR_FILENO));
  Tally tally;
  std::string_view separator;
  const auto print = [&](const Result& result) {
    if (arguments.patch) {
      if (result.patch.is_array()) std::cout << DumpJson(result.patch, 2) << '\n';
    } else if (!result.object.is_null()) {
      std::cout << std::exchange(separator, "---\n")
                << WriteYaml(result.patch.is_array() ? result.object.patch(result.patch) : result.object);
    }
  };
  const auto troubles = LintFiles(FindInputs(arguments.paths), options, [&](const std::vector<Result>& results) {
    for (const Result& result : results) {
      tally.Add(result);
      report->Add(result);
      print(result);
    }
  });
  if (!troubles.empty()) throw Failure(Join(troubles, "\n"));
  const bool failed = tally.denied + tally.marked_failed > 0;
  if (failed || tally.judged() == 0) report->Finish(tally);
  return failed ? kExitRefused : kExitOk;
}

}  // namespace

void AddDefaultCommand(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<DefaultArguments>();
  CLI::App& command = *app.add_subcommand("default", "Print manifests with the defaults that the webhook would add");
  command.add_option("paths", arguments->paths, "Files, folders, or - for standard input")
      ->type_name("PATH")
      ->required();
  arguments->flags.AddTo(command);
  command.add_flag("--patch", arguments->patch, "Print only a JSON Patch for each job");
  command.footer(
      "Example:\n"
      "  jobgate default job.yaml --policy policy.yaml\n\n"
      "Other documents are printed unchanged, and credentials are not masked. Findings go to standard error. The exit "
      "codes are lint's.");
  command.callback([arguments, &exit_code] { exit_code = RunDefault(*arguments); });
}

}  // namespace jobgate
