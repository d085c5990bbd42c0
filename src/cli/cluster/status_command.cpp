#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <memory>

#include "base/failure.h"
#include "base/text.h"
#include "cli/cluster/job_source.h"
#include "cli/cluster/sky_status.h"
#include "cli/cluster/status_report.h"
#include "cli/common/commands.h"

namespace jobgate {
namespace {

struct StatusArguments {
  JobSource source;
  SkyStatusFlags sky;
  std::string output = "text";
  std::string stuck_after = "2m";
};

std::chrono::seconds StatusStuckAfter(const std::string& text) {
  const auto duration = ParseDuration(text);
  if (!duration || duration->count() < 0) {
    throw Failure(fmt::format("--stuck-after {} is not a duration, such as 90s or 2m", Quote(text)));
  }
  return std::chrono::ceil<std::chrono::seconds>(*duration);
}

int RunStatus(const StatusArguments& arguments) {
  if (!arguments.sky.clusters.empty()) {
    fmt::print("{}", SkyStatusReport(arguments.sky, arguments.output == "json"));
    return kExitOk;
  }
  const std::chrono::seconds stuck_after = StatusStuckAfter(arguments.stuck_after);
  Inventory inventory(CurrentTime());
  const std::string namespace_name = ReadJobSource(arguments.source, inventory).namespace_name;
  const std::vector<StatusRow> rows = StatusRows(inventory, namespace_name, stuck_after);

  if (arguments.output == "json") {
    fmt::print("{}", StatusAsJson(rows, inventory.Now()));
  } else if (rows.empty()) {
    fmt::print(stderr, "No jobs found{}.\n", namespace_name.empty() ? "" : " in namespace " + Quote(namespace_name));
  } else {
    const bool mixed = std::ranges::any_of(
        rows, [&rows](const StatusRow& row) { return row.namespace_name != rows[0].namespace_name; });
    fmt::print("{}", StatusAsTable(rows, arguments.source.all_namespaces || mixed, inventory.Now()));
  }
  const auto waits = [](const StatusRow& row) { return row.cause && !IsTerminal(row.state.state); };
  if (inventory.has_snapshot() && std::ranges::any_of(rows, waits)) {
    std::fflush(stdout);
    fmt::print(stderr, "jobgate: what the snapshot withholds was not checked; `jobgate why` says what that is\n");
  }
  return kExitOk;
}

}  // namespace

void AddStatusCommand(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<StatusArguments>();
  CLI::App* command = app.add_subcommand("status", "Show the state of every job, from a cluster or from files");
  AddJobSourceOptions(*command, arguments->source);
  AddSkyStatusOptions(*command, arguments->sky);
  command->add_option("-o,--output", arguments->output, "Default: text")->check(CLI::IsMember({"text", "json"}));
  command
      ->add_option("--stuck-after", arguments->stuck_after,
                   "How long a job may fail to run before it is stuck; default 2m")
      ->type_name("DURATION");
  command->callback([arguments, &exit_code] { exit_code = RunStatus(*arguments); });
}

}  // namespace jobgate
