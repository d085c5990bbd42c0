#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/encoding.h"
#include "document/cell.h"
#include "document/yaml/syntax.h"

namespace jobgate {

// Aliases may add this much to one text, plus 16 times its length: far more than the API server would store.
inline constexpr size_t kMaxAliasBytes = size_t{32} << 20;

struct ReadOptions {
  Dialect dialect = Dialect::kKubectl;
  size_t max_values = SIZE_MAX;     // In one YAML document, as written.
  size_t max_documents = SIZE_MAX;  // Reading stops after this many.
  bool notes_repeated_keys = true;  // Without that, JSON is read several times as fast.
};

struct SyntaxError {
  Position position;
  std::string message;
  std::string fix;
  bool by_braces = false;  // The text is a template for Helm, Jinja or the like, and that is why it does not parse.
};

// Of two equal keys the last wins.
struct RepeatedKey {
  Path path;
  Position first;
  Position second;
};

struct SourceDocument {
  Document value = NullDocument();  // It holds null if there is an error.
  int line = 1;                     // That of its first value.
  std::string_view text;            // The part of the input that it was read from.
  Position start{1, 1};             // Where `text` begins.
  std::optional<SyntaxError> error;
  std::vector<RepeatedKey> repeated_keys;
  SyntaxTree syntax;  // It borrows `text`, and is empty if there is an error.
};

// Reads YAML documents, or a stream of JSON values, from decoded text. Empty documents are left out. Never throws: a
// document that does not parse carries its error, and the others are still read.
std::vector<SourceDocument> ReadDocuments(std::string_view text, const ReadOptions& options = {});

// Returns the only document of `text`, or null if there is none. Throws Failure, with `name` and the line, on a syntax
// error.
Json ReadOneDocument(std::string_view text, std::string_view name, Dialect dialect = Dialect::kKubectl);

}  // namespace jobgate
