#pragma once

#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace jobgate {

// Runs the command that `argv` names. A Failure thrown by a command is printed and becomes kExitTrouble.
int RunCommandLine(int argc, char** argv);

// Adds `jobgate completion SHELL`. Its scripts know no command: they ask `jobgate __complete WORD...` each time.
void AddCompletionCommand(CLI::App& app);

// Prints what the last of `words` could be, one to a line, in the form that kubectl asks of a plugin. The last line is
// ":4", or ":0" if the shell should offer files.
void PrintCompletions(const CLI::App& app, std::vector<std::string> words);

}  // namespace jobgate
