#include "cli/commands.h"

#include <CLI/CLI.hpp>
#include <cstdio>

#include "document/failure.h"
#include "document/text.h"

namespace jobgate {

int RunCommandLine(int argc, char** argv) {
  CLI::App app("Says what is wrong with a machine-learning job, where, and how to fix it.", "jobgate");
  app.set_version_flag("--version", "jobgate " JOBGATE_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Run jobgate COMMAND --help for a command's options and examples.");

  int exit_code = kExitOk;
  AddLintCommand(app, exit_code);
  AddServeCommand(app, exit_code);
  AddDefaultCommand(app, exit_code);
  AddExplainCommand(app, exit_code);
  AddPolicyCommand(app, exit_code);
  AddStatusCommand(app, exit_code);
  AddAuditCommand(app, exit_code);
  AddCatalogCommands(app);
  app.add_subcommand("version", "Print the version")->callback([] { std::puts("jobgate " JOBGATE_VERSION); });

  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) {
      fmt::print(stderr, "{}", app.help());
      return kExitTrouble;
    }
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw Failure("cannot write to standard output");
    return exit_code;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitOk : kExitTrouble;
  } catch (const std::exception& error) {
    for (const std::string_view line : Split(error.what(), '\n')) fmt::print(stderr, "jobgate: {}\n", Printable(line));
    return kExitTrouble;
  }
}

}  // namespace jobgate
