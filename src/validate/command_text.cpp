#include "validate/checks.h"

#include <vector>

#include "base/credentials.h"
#include "base/json.h"
#include "base/text.h"

namespace jobgate {
namespace {

bool CanShowLine(std::string_view line) {
  constexpr size_t kLongest = 120;
  return line.size() <= kLongest && Printable(line) == line && FindCredentials(line).empty();
}

bool NeedsShell(std::string_view line) { return line.find_first_of("&|;<>$`*?~'\"\\\n(#") != std::string_view::npos; }

// Each word is in quotes, so that a number stays a string.
std::string ListWords(std::string_view line) {
  std::vector<std::string> words;
  for (const std::string_view word : Split(line, ' ')) {
    if (!word.empty()) words.push_back(DumpJson(word));
  }
  return "[" + Join(words, ", ") + "]";
}

}  // namespace

std::string FixForCommandLine(std::string_view line) {
  line = Trim(line);
  const std::string_view first = line.substr(0, line.find(' '));
  const bool builtin = first.find('=') != std::string_view::npos || Contains({"cd", "source", "export", "exec"}, first);
  if (builtin || NeedsShell(line)) {
    // Debian's sh has no `source`.
    const char* shell = line.find("source ") == std::string_view::npos ? "sh" : "bash";
    return fmt::format(R"(write command: ["{}", "-c", {}])", shell,
                       CanShowLine(line) ? DumpJson(line) : "THE WHOLE LINE");
  }
  return CanShowLine(line) ? "write command: " + ListWords(line) : "write a list with one item for each word";
}

std::string FixForArguments(std::string_view line) {
  line = Trim(line);
  const auto has = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  if (has("&&") || has(" | ") || has(" > ") || has("; "))
    return "write command: [sh, -c], and the program with this line after it as the one item of args";
  return CanShowLine(line) && !NeedsShell(line) ? "write one item for each word: " + ListWords(line)
                                                : "write one item for each word";
}

}  // namespace jobgate
