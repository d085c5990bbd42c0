#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobgate::launch {

// One argument of a command, with its quotes removed.
struct Word {
  std::string text;  // If it is not literal, only what comes before the first variable.
  bool literal = true;
  size_t item = 0;  // Which item of the container's command and args it is in.
};

using Command = std::vector<Word>;

// Returns the commands of a plain script, in order and without their redirections. A script is plain if each command
// runs whenever those before it succeed. One with a condition, a loop, a function or a here-document gives nothing.
std::optional<std::vector<Command>> SplitScript(std::string_view script, size_t item);

}  // namespace jobgate::launch
