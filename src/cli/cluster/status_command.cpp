#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <memory>

#include "base/text.h"
#include "cli/cluster/job_source.h"
#include "cli/cluster/sky_status.h"
#include "cli/cluster/status_report.h"
#include "cli/common/commands.h"
#include "cli/common/flags.h"
#include "kube/label_query.h"

namespace jobgate {
namespace {

struct StatusArguments {
  JobSource source;
  SkyStatusFlags sky;
  std::vector<std::string> states;
  std::string labels;
  std::string output = "text";
  std::chrono::seconds stuck_after = std::chrono::minutes(2);
};

bool IsInOneOf(const std::vector<std::string>& states, const StatusRow& row) {
  return std::ranges::count(states, StateName(row.state.state)) > 0 ||
         (row.is_stuck() && std::ranges::count(states, kStuckReason) > 0);
}

int RunStatus(const StatusArguments& arguments) {
  if (!arguments.sky.clusters.empty()) {
    fmt::print("{}", SkyStatusReport(arguments.sky, arguments.output == "json"));
    return kExitOk;
  }
  const Tree selector(ParseLabelQuery(arguments.labels));
  Inventory inventory(CurrentTime());
  const std::string namespace_name = ReadJobsAndWarn(arguments.source, inventory).namespace_name;
  std::vector<StatusRow> rows = StatusRows(inventory, namespace_name, arguments.stuck_after, selector.root());
  if (!arguments.states.empty())
    std::erase_if(rows, [&](const StatusRow& row) { return !IsInOneOf(arguments.states, row); });

  const Screen screen = Screen::OfStandardOutput();
  if (arguments.output == "json") {
    fmt::print("{}", StatusAsJson(rows, inventory.Now()));
  } else if (rows.empty()) {
    fmt::print(stderr, "No {}jobs found{}.\n", arguments.states.empty() && arguments.labels.empty() ? "" : "such ",
               namespace_name.empty() ? "" : " in namespace " + Quote(namespace_name));
  } else {
    const bool mixed = std::ranges::any_of(
        rows, [&rows](const StatusRow& row) { return row.namespace_name != rows[0].namespace_name; });
    const bool with_namespace = arguments.source.all_namespaces || mixed;
    fmt::print("{}", screen.is_terminal ? StatusOnScreen(rows, with_namespace, inventory.Now(), screen)
                                        : StatusAsTable(rows, with_namespace, inventory.Now()));
  }
  const auto waits = [](const StatusRow& row) { return row.cause && !IsTerminal(row.state.state); };
  if (inventory.has_snapshot() && std::ranges::any_of(rows, waits)) {
    std::fflush(stdout);
    const char* note = "jobgate: what the snapshot withholds was not checked; `jobgate why NAME` says what that is";
    fmt::print(stderr, "{}\n", Join(WrapToWidth(note, screen.columns), "\n"));
  }
  return kExitOk;
}

}  // namespace

void AddStatusCommand(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<StatusArguments>();
  CLI::App* command = app.add_subcommand("status", "Show the state of every job, from a cluster or from files");
  AddJobSourceOptions(*command, arguments->source);
  command->add_option("--state", arguments->states, "Only jobs in one of these states; Stuck is by --stuck-after")
      ->type_name("STATE,...")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(CLI::IsMember({"Stuck", "Pending", "Suspended", "Running", "Succeeded", "Failed"}, CLI::ignore_case));
  command
      ->add_option("-l,--selector", arguments->labels, "Only jobs with these labels, as for kubectl: team=speech,!old")
      ->type_name("QUERY");
  AddSkyStatusOptions(*command, arguments->sky);
  command->add_option("-o,--output", arguments->output, "The output's format (default: text)")
      ->check(CLI::IsMember({"text", "json"}));
  AddDurationFlag(*command, "--stuck-after", arguments->stuck_after, {},
                  "How long a job may fail to run before it is stuck");
  command->footer(
      "On a terminal the table fits the width, puts trouble first, and ends with totals. Exits 0, or 2 if it could not "
      "look.\n\n"
      "Examples:\n"
      "  jobgate status -A\n"
      "  jobgate status -n speech --state stuck,failed -l team=asr");
  command->callback([arguments, &exit_code] { exit_code = RunStatus(*arguments); });
}

}  // namespace jobgate
