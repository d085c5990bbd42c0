#include "document/syntax_hints.h"

#include <algorithm>

#include "document/text.h"

namespace jobgate {
namespace {

int ColumnAt(std::string_view line, size_t offset) {
  return static_cast<int>(std::ranges::count_if(line.substr(0, offset), StartsCharacter)) + 1;
}

std::optional<SyntaxError> FindStrayText(std::string_view line, int number) {
  constexpr size_t kNone = std::string_view::npos;
  if (Trim(line).starts_with('#')) return std::nullopt;
  if (const size_t at = line.find("{{"); at != kNone) {
    return SyntaxError{{number, ColumnAt(line, at), 2},
                       "{{ }} is a template that has not been rendered",
                       "lint the rendered output, as in: helm template . | jobgate lint -"};
  }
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

}  // namespace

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
  if (offset == invalid)
    return {position, fmt::format("byte 0x{:02x} is not valid UTF-8", byte), "save the file as UTF-8"};
  return {position, fmt::format("YAML does not allow this control character (byte 0x{:02x})", byte), "delete it"};
}

}  // namespace jobgate
