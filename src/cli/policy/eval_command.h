#pragma once

#include "cli/common/commands.h"

namespace jobgate {

// Adds `eval` to the `policy` command.
void AddEvalCommand(CLI::App& policy, int& exit_code);

}  // namespace jobgate
