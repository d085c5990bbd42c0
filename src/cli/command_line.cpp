#include "cli/command_line.h"

#include <openssl/crypto.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <filesystem>

#include "base/failure.h"
#include "base/text.h"
#include "cli/common/commands.h"
#include "cli/help.h"

namespace jobgate {

const char* BuildCommit();  // cmake/Commit.cmake defines it.

namespace {

void PrintVersion() {
  fmt::print("jobgate {}\ncommit {}\n{}\n", JOBGATE_VERSION, BuildCommit(), OpenSSL_version(OPENSSL_VERSION));
}

void AddOtherCommands(CLI::App& app, int& exit_code) {
  AddServeCommand(app, exit_code);
  AddDefaultCommand(app, exit_code);
  AddExplainCommand(app, exit_code);
  AddPolicyCommand(app, exit_code);
  AddSchemaCommand(app, exit_code);
  AddStatusCommand(app, exit_code);
  AddWhyCommand(app, exit_code);
  AddAuditCommand(app, exit_code);
  AddSnapshotCommand(app);
  AddCatalogCommands(app);
  AddCompletionCommand(app);
  app.add_subcommand("version", "Print the version, the commit and OpenSSL's version")->callback(PrintVersion);
}

}  // namespace

int RunCommandLine(int argc, char** argv) {
  const std::string program = std::filesystem::path(argc > 0 ? argv[0] : "").filename();
  const std::string name = program == "kubectl-jobgate" ? "kubectl jobgate" : "jobgate";
  CLI::App app("Says what is wrong with a machine-learning job, where, and how to fix it.", name);
  app.set_help_flag("-h,--help", "Print this help");
  app.set_version_flag("--version", "jobgate " JOBGATE_VERSION, "Print the version");
  app.require_subcommand(0, 1);
  UseReadableHelp(app);
  const auto print_reference = [&app] {
    fmt::print("{}", CommandReference(app));
    throw CLI::Success();
  };
  // For `make docs`. An empty group hides it.
  app.add_flag_callback("--help-markdown", print_reference)->group("");

  int exit_code = kExitOk;
  AddLintCommand(app, exit_code);
  // Defining the others would take a fifth of the time that one file does.
  if (argc < 2 || std::string_view(argv[1]) != "lint" || program == "kubectl_complete-jobgate")
    AddOtherCommands(app, exit_code);
  // A command that is added after this would inherit it.
  app.footer(fmt::format("Run {} COMMAND --help for a command's options and examples.", name));

  // The words to complete are not a valid command line yet, so CLI11 must not parse them.
  const bool asked_by_shell = argc > 1 && std::string_view(argv[1]) == "__complete";
  if (asked_by_shell || program == "kubectl_complete-jobgate") {
    PrintCompletions(app, {argv + (asked_by_shell ? 2 : 1), argv + argc});
    return kExitOk;
  }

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
