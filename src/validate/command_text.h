#pragma once

#include <string>
#include <string_view>

// Fixes for a command line that was written as one string. Neither shows a line that is long or may hold a credential.
namespace jobgate {

// Offers a `command` that can be executed: the line's words, or the line under `sh -c` if it needs a shell.
std::string FixForCommandLine(std::string_view line);
// The same for what follows the program.
std::string FixForArguments(std::string_view line);

}  // namespace jobgate
