#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <memory>

#include "base/text.h"
#include "cli/cluster/job_source.h"
#include "cli/cluster/reports.h"
#include "cli/common/commands.h"
#include "cli/common/flags.h"

namespace jobgate {
namespace {

struct StatusArguments {
  JobSource source;
  SkyStatusFlags sky;
  std::string output = "text";
  std::chrono::seconds stuck_after = std::chrono::minutes(2);
};

int RunStatus(const StatusArguments& arguments) {
  if (!arguments.sky.clusters.empty()) {
    fmt::print("{}", SkyStatusReport(arguments.sky, arguments.output == "json"));
    return kExitOk;
  }
  Inventory inventory(CurrentTime());
  const std::string namespace_name = ReadJobSource(arguments.source, inventory).namespace_name;
  const std::vector<StatusRow> rows = StatusRows(inventory, namespace_name, arguments.stuck_after);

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
  AddDurationFlag(*command, "--stuck-after", arguments->stuck_after, {},
                  "How long a job may fail to run before it is stuck");
  command->callback([arguments, &exit_code] { exit_code = RunStatus(*arguments); });
}

}  // namespace jobgate
