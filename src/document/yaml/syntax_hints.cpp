#include "document/yaml/syntax_hints.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "document/yaml/text_index.h"

namespace jobgate {
namespace {

int ColumnAt(std::string_view line, size_t offset) {
  return static_cast<int>(std::ranges::count_if(line.substr(0, offset), StartsCharacter)) + 1;
}

std::optional<SyntaxError> FindStrayText(std::string_view line, int number) {
  constexpr size_t kNone = std::string_view::npos;
  if (Trim(line).starts_with('#')) return std::nullopt;
  if (const size_t at = line.find(kNoBreakSpace); at != kNone) {
    return SyntaxError{{number, ColumnAt(line, at)},
                       "this is a non-breaking space (U+00A0), which YAML does not take for a space",
                       "replace each with a plain space; they come with text copied from web pages and chats"};
  }
  if (const size_t at = line.substr(0, line.find_first_not_of(" \t-")).find('\t'); at != kNone) {
    return SyntaxError{{number, ColumnAt(line, at)}, "YAML does not allow a tab in indentation", "indent with spaces"};
  }
  return std::nullopt;
}

// Finds each {{ }}, {% %} and {# #} of a template. ${{ }} is an expression of a CI system, which reads the YAML first.
std::vector<std::string_view> FindActions(std::string_view text) {
  std::vector<std::string_view> actions;
  std::string openers = "{%#";
  for (size_t at = text.find('{'); at < text.size() - 1; at = text.find('{', at + 1)) {
    const char opener = text[at + 1];
    if (openers.find(opener) == std::string::npos || (at > 0 && text[at - 1] == '$')) continue;
    const size_t closer = text.find(opener == '{' ? "}}" : std::string{opener, '}'}, at + 2);
    if (closer == std::string_view::npos) {
      std::erase(openers, opener);
    } else {
      actions.push_back(text.substr(at, closer + 2 - at));
      at = closer + 1;
    }
  }
  return actions;
}

}  // namespace

std::optional<std::string> WithoutActions(std::string_view text) {
  const std::vector<std::string_view> actions = FindActions(text);
  if (actions.empty()) return std::nullopt;
  std::string plain;
  size_t copied = 0;
  bool starts_line = true;
  for (const std::string_view action : actions) {
    const size_t start = action.data() - text.data();
    const std::string_view between = text.substr(copied, start - copied);
    copied = start + action.size();
    if (const size_t last = between.find_last_not_of(" \t"); last != std::string_view::npos)
      starts_line = between[last] == '\n';
    plain += between;
    const size_t next = text.find_first_not_of(" \t\r", copied);
    const bool ends_line = next == std::string_view::npos || text[next] == '\n' || text[next] == '{';
    if (action[1] == '{' && !(starts_line && ends_line)) {
      plain += 'x';
      starts_line = false;
    }
    plain.append(std::ranges::count(action, '\n'), '\n');
  }
  return plain.append(text.substr(copied));
}

SyntaxError ExplainBraces(std::string_view text, int first_line, const SyntaxError& error) {
  const TextIndex index(text);
  Position position = error.position;
  // It points at the first action on the error's line, or else on the nearest line above that has one.
  for (int found = 0; const std::string_view action : FindActions(text)) {
    const size_t offset = action.data() - text.data();
    const int line = first_line + index.LineAt(offset) - 1;
    if (line > error.position.line) break;
    if (std::exchange(found, line) != line) position = {line, index.ColumnAt(offset), 2};
  }
  return {position, "{{ }} is a template that has not been rendered",
          "lint the rendered output, as in: helm template . | jobgate lint -", /*by_braces=*/true};
}

SyntaxError ExplainSyntaxError(std::string_view text, int first_line, const SyntaxError& error) {
  const std::vector<std::string_view> lines = Split(text, '\n');
  // The parser often notices only on the line after.
  for (const int number : {error.position.line, error.position.line - 1}) {
    if (number < first_line || number - first_line >= std::ssize(lines)) continue;
    if (auto hint = FindStrayText(lines[number - first_line], number)) return *hint;
  }
  return error;
}

SyntaxError ExplainBadByte(std::string_view text, int first_line, size_t offset) {
  const size_t invalid = FindInvalidUtf8(text);
  offset = std::min({offset, invalid, text.size() - 1});
  const std::string_view before = text.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  const Position position{first_line + static_cast<int>(std::ranges::count(before, '\n')), ColumnAt(line, line.size())};
  const auto byte = static_cast<unsigned char>(text[offset]);
  if (StartsWithHalfCharacter(text.substr(offset))) {
    return {position, "the text is not valid UTF-16: half of a character is missing here",
            "retype the character; if this is the end of the file, it may have been cut short"};
  }
  if (byte == 0) {
    return {position, "YAML does not allow this control character (byte 0x00)",
            "delete it; if the file is UTF-16 with no byte order mark, save it as UTF-8"};
  }
  if (offset == invalid)
    return {position, fmt::format("byte 0x{:02x} is not valid UTF-8", byte), "save the file as UTF-8"};
  return {position, fmt::format("YAML does not allow this control character (byte 0x{:02x})", byte), "delete it"};
}

}  // namespace jobgate
