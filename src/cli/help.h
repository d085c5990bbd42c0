#pragma once

#include <string>

namespace CLI {
class App;
}

namespace jobgate {

// Has `app`, and each command that is added to it later, print its help in 80 columns. Which options need or exclude
// each other is left to the error message.
void UseReadableHelp(CLI::App& app);

// The help of all of `app`'s commands as one Markdown page, docs/commands.md. An option that several commands describe
// in the same words stands once.
std::string CommandReference(const CLI::App& app);

}  // namespace jobgate
