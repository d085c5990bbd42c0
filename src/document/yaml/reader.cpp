#include "document/yaml/reader.h"

#include <algorithm>

#include "base/failure.h"
#include "base/text.h"
#include "document/yaml/events.h"

namespace jobgate {
namespace {

// This comes on top of kMaxAliasBytes, so that a long file may use aliases in each of its documents.
constexpr size_t kAliasBytesPerByte = 16;

// Returns the length of the bracketed value that `text` starts with, or all of it if the brackets never close.
size_t JsonValueLength(std::string_view text) {
  JsonScanner scanner;
  for (size_t at = 0; at < text.size(); ++at) {
    if (scanner.Take(text[at]) && scanner.open().empty()) return at + 1;
  }
  return text.size();
}

// Returns the objects of a JSON stream, or none if the text is not shaped like one.
std::vector<std::string_view> SplitJsonStream(std::string_view text) {
  std::vector<std::string_view> values;
  for (text = Trim(text); !text.empty(); text = Trim(text.substr(values.back().size()))) {
    if (text[0] != '{') return {};
    values.push_back(text.substr(0, JsonValueLength(text)));
  }
  return values;
}

// Splits where kubectl does: before each line that starts with "---".
std::vector<std::string_view> SplitYamlStream(std::string_view text) {
  std::vector<std::string_view> parts;
  size_t start = 0;
  for (size_t at = text.find("\n---"); at != std::string_view::npos; at = text.find("\n---", at + 1)) {
    parts.push_back(text.substr(start, at + 1 - start));
    start = at + 1;
  }
  parts.push_back(text.substr(start));
  return parts;
}

std::optional<SyntaxError> CheckSeparator(std::string_view part, int line) {
  if (!part.starts_with("---")) return std::nullopt;
  const std::string_view rest = Trim(part.substr(0, part.find('\n')).substr(3));
  if (rest.empty() || rest[0] == '#') return std::nullopt;
  return SyntaxError{{line, 1, 3}, "kubectl takes nothing but a comment after ---", "leave --- alone on its line"};
}

// Files that were joined keep their byte order marks, and kubectl reads each part as a file. This returns the offset
// after the part's mark, or 0 if it has none.
size_t EndOfMark(std::string_view part) {
  const size_t body = part.find('\n') + 1;
  return body > 0 && part.substr(body).starts_with(kUtf8Mark) ? body + kUtf8Mark.size() : 0;
}

// kubectl takes any other mark for a part of its key, and libyaml for indentation.
std::optional<SyntaxError> CheckMarks(std::string_view part, int line) {
  size_t at = part.find(kUtf8Mark, 1);
  while (at != std::string_view::npos && part[at - 1] != '\n') at = part.find(kUtf8Mark, at + 1);
  if (at == std::string_view::npos) return std::nullopt;
  return SyntaxError{{line + static_cast<int>(std::ranges::count(part.substr(0, at), '\n')), 1},
                     "this line starts with an invisible byte order mark, which kubectl reads as text",
                     "delete it; it comes from joining files that were saved as UTF-8 with BOM"};
}

void CheckAsKubectl(bool is_first, SourceDocument& document) {
  document.error = CheckSeparator(document.text, document.line);
  if (document.error) return;
  if (const size_t end = is_first ? 0 : EndOfMark(document.text); end > 0) {
    document.text.remove_prefix(end);
    ++document.start.line;
  }
  document.error = CheckMarks(document.text, document.start.line);
}

// Returns null if the text is flow-style YAML, or no value at all.
Document ParseIfJson(std::string_view text, size_t max_values) {
  try {
    return ParseDocument(text, max_values);
  } catch (const Failure&) {
    return nullptr;
  }
}

// YAML nearly includes JSON, and its parser knows positions. Where the two differ, the value is JSON's.
void ParseJsonDocument(const ReadOptions& options, size_t& alias_budget, SourceDocument& document) {
  constexpr int kWidestIndent = 200;
  const std::string_view json = document.text;
  const Document value = ParseIfJson(json, options.max_values);
  if (!value || options.notes_repeated_keys) {
    const std::string yaml =
        std::string(std::min(document.start.column - 1, kWidestIndent), ' ') + WithoutSurrogates(json);
    document.text = yaml;
    ParseYamlDocument(options, alias_budget, document);
    document.text = json;
  }
  if (!value) return;
  document.value = value;
  document.error.reset();
}

bool IsDirectivesOnly(std::string_view part) {
  return std::ranges::all_of(Split(part, '\n'), [](std::string_view line) {
    return Trim(line).empty() || line[0] == '%' || Trim(line)[0] == '#';
  });
}

}  // namespace

std::vector<SourceDocument> ReadDocuments(std::string_view text, const ReadOptions& options) {
  const bool kubectl = options.dialect == Dialect::kKubectl;
  std::vector<std::string_view> parts = kubectl ? SplitJsonStream(text) : std::vector<std::string_view>();
  const bool is_json = !parts.empty();
  if (!is_json) parts = SplitYamlStream(text);

  std::vector<SourceDocument> documents;
  size_t alias_budget = kMaxAliasBytes + kAliasBytesPerByte * text.size();
  int line = 1;
  int column = 1;
  const char* counted = text.data();
  for (const std::string_view part : parts) {
    if (documents.size() == options.max_documents) break;
    if (part.empty()) continue;
    const std::string_view skipped(counted, part.data() - counted);
    line += static_cast<int>(std::ranges::count(skipped, '\n'));
    counted = part.data();

    if (is_json) {
      const size_t line_start = skipped.rfind('\n') + 1;
      if (line_start > 0) column = 1;
      column += static_cast<int>(std::ranges::count_if(skipped.substr(line_start), StartsCharacter));
    }

    SourceDocument document{.line = line, .text = part, .start = {line, column}};
    if (is_json) {
      ParseJsonDocument(options, alias_budget, document);
    } else {
      if (kubectl) CheckAsKubectl(/*is_first=*/part.data() == text.data(), document);
      if (!document.error) ParseYamlDocument(options, alias_budget, document);
      if (document.error && !kubectl && IsDirectivesOnly(part)) continue;
    }
    if (!document.error) document.syntax = SyntaxTree(document.text, options.dialect, document.start);
    if (document.error || !document.value->is_null()) documents.push_back(std::move(document));
  }
  return documents;
}

Json ReadOneDocument(std::string_view text, std::string_view name, Dialect dialect) {
  std::vector<SourceDocument> documents = ReadDocuments(text, {.dialect = dialect, .max_documents = 2});
  if (documents.empty()) return nullptr;
  if (const std::optional<SyntaxError>& error = documents[0].error) {
    throw Failure(fmt::format("{}:{}:{}: {}; {}", Printable(name), error->position.line, error->position.column,
                              error->message, error->fix));
  }
  if (documents.size() > 1) {
    throw Failure(
        fmt::format("{}:{}: expected one document, and here is a second", Printable(name), documents[1].line));
  }
  return documents[0].value->ToJson();
}

}  // namespace jobgate
