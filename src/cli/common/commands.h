#pragma once

namespace CLI {
class App;
}

namespace jobgate {

enum ExitCode : int { kExitOk = 0, kExitRefused = 1, kExitTrouble = 2, kExitTimeout = 3 };

// Each adds one subcommand, whose callback does the work and sets `exit_code`.
void AddLintCommand(CLI::App& app, int& exit_code);
void AddDefaultCommand(CLI::App& app, int& exit_code);
void AddExplainCommand(CLI::App& app, int& exit_code);
void AddPolicyCommand(CLI::App& app, int& exit_code);
void AddSchemaCommand(CLI::App& app, int& exit_code);
void AddServeCommand(CLI::App& app, int& exit_code);
void AddStatusCommand(CLI::App& app, int& exit_code);
void AddWhyCommand(CLI::App& app, int& exit_code);
void AddAuditCommand(CLI::App& app, int& exit_code);
void AddSnapshotCommand(CLI::App& app);
// Adds the commands `kinds` and `manifests`.
void AddCatalogCommands(CLI::App& app);

// Adds `eval` to the `policy` command.
void AddEvalCommand(CLI::App& policy, int& exit_code);

}  // namespace jobgate
