#include "lint/templates/variables.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"

namespace jobgate {
namespace {

constexpr std::string_view kMaskedPunctuation = "{}[],:#";
// With one more byte, this makes a character from U+E000 on, which Unicode leaves for private use.
constexpr std::string_view kMaskStart = "\xEE\x80";

std::vector<std::string_view> FindAll(const RE2& pattern, std::string_view text) {
  std::vector<std::string_view> matches;
  re2::StringPiece rest(text.data(), text.size());
  for (re2::StringPiece found; RE2::FindAndConsume(&rest, pattern, &found);) {
    matches.emplace_back(found.data(), found.size());
  }
  return matches;
}

bool StartsWithVariable(std::string_view line) {
  line = Trim(line);
  const std::vector<std::string_view> variables = FindVariables(line);
  return !variables.empty() && variables[0].data() == line.data();
}

}  // namespace

std::vector<std::string_view> FindVariables(std::string_view text) {
  if (text.find('$') == std::string_view::npos && text.find("{{") == std::string_view::npos) return {};
  // None can run past the start of the next, which keeps the search linear.
  static const RE2 kVariable(R"((\$\{[A-Za-z_](?:[^{}\n]|\$\{[^{}\n]*\})*\}|\$[A-Za-z_]\w*|\$\([A-Za-z_][\w.-]*\))"
                             R"(|\{\{[^{}\n]*\}\}))",
                             RE2::Latin1);
  return FindAll(kVariable, text);
}

std::vector<std::string_view> FindStandIns(std::string_view text, bool capitals_too) {
  static const RE2 kBracketed(R"((<[A-Za-z][\w .-]*>))", RE2::Latin1);
  static const RE2 kEither(
      R"((<[A-Za-z][\w .-]*>|\b[A-Z_]*(?:YOUR|PROJECT|IMAGE|REGISTRY|REPO|REGION|LOCATION|ACCOUNT|USER|NAME))"
      R"([A-Z0-9_]*\b|\b[A-Z]+(?:_[A-Z0-9]+)+\b))",
      RE2::Latin1);
  return FindAll(capitals_too ? kEither : kBracketed, text);
}

std::string_view VariableName(std::string_view variable) {
  variable.remove_prefix(std::min(variable.find_first_not_of("${( "), variable.size()));
  const auto in_name = [](char c) { return IsAsciiAlphanumeric(c) || c == '_'; };
  return variable.substr(0, std::ranges::find_if_not(variable, in_name) - variable.begin());
}

std::string MaskVariables(std::string_view text, bool braces_too) {
  std::string masked;
  size_t copied = 0;
  for (const std::string_view variable : FindVariables(text)) {
    if (IsInBraces(variable) && !braces_too) continue;
    const size_t start = variable.data() - text.data();
    masked.append(text, copied, start - copied);
    copied = start + variable.size();
    for (const char c : variable) {
      const size_t which = kMaskedPunctuation.find(c);
      if (which != std::string_view::npos) masked += kMaskStart;
      masked += which == std::string_view::npos ? c : static_cast<char>(0x80 + which);
    }
  }
  return masked.append(text, copied);
}

void Unmask(std::string& text) {
  if (text.find(kMaskStart) == std::string::npos) return;
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const bool starts = at + 2 < text.size() && text.compare(at, kMaskStart.size(), kMaskStart) == 0;
    const size_t which = starts ? text[at + 2] & 0x3F : kMaskedPunctuation.size();
    plain += which < kMaskedPunctuation.size() ? kMaskedPunctuation[which] : text[at];
    if (which < kMaskedPunctuation.size()) at += kMaskStart.size();
  }
  text = std::move(plain);
}

namespace {

Json Unmasked(const Cell& value) {
  const auto plain = [](std::string_view masked) {
    std::string text(masked);
    Unmask(text);
    return text;
  };
  if (value.is_string()) return plain(value.text());
  if (value.size() == 0) return value.ToJson();
  Json copy;
  for (const Cell& child : value.children()) {
    if (value.is_array()) {
      copy.push_back(Unmasked(child));
    } else {
      copy.emplace(plain(child.key()), Unmasked(child));
    }
  }
  return copy;
}

}  // namespace

void Unmask(Document& value) { value = MakeDocument(Unmasked(*value)); }

SyntaxCause CauseOfSyntaxError(const SourceDocument& document, int first_line) {
  if (!document.error) return SyntaxCause::kMistake;
  if (document.error->by_braces) return SyntaxCause::kBraces;
  if (document.text.find('$') == std::string_view::npos) return SyntaxCause::kMistake;
  const std::string masked = MaskVariables(document.text, false);
  const std::vector<SourceDocument> again = ReadDocuments(masked);
  if (!again.empty() && !again[0].error) return SyntaxCause::kVariable;

  // A variable may stand for whole lines. The parser notices on its line, or on the next that is not blank.
  const std::vector<std::string_view> lines = Split(document.text, '\n');
  size_t at = std::clamp<int64_t>(document.error->position.line - first_line, 0, std::ssize(lines) - 1);
  if (StartsWithVariable(lines[at])) return SyntaxCause::kVariable;
  while (at > 0 && (Trim(lines[at - 1]).empty() || Trim(lines[at - 1]).starts_with('#'))) --at;
  return at > 0 && StartsWithVariable(lines[at - 1]) ? SyntaxCause::kVariable : SyntaxCause::kMistake;
}

}  // namespace jobgate
