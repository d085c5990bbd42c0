#pragma once

namespace jobgate {

// Runs the command that `argv` names. A Failure thrown by a command is printed and becomes kExitTrouble.
int RunCommandLine(int argc, char** argv);

}  // namespace jobgate
