#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "document/yaml/source.h"

namespace jobgate {

// Aliases may add this much to one text, plus 16 times its length: far more than the API server would store.
inline constexpr size_t kMaxAliasBytes = size_t{32} << 20;

inline constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

// How unquoted scalars are read.
enum class Dialect {
  kKubectl,  // `y` is true, 1e3 and 2.0 are integers, 22:22 is a string.
  kPyYaml,   // `y` and 1e3 are strings, 2.0 is a float, 22:22 is 1342.
};

struct ReadOptions {
  Dialect dialect = Dialect::kKubectl;
  // Costs as much again as reading, so ask only when there is something to point at.
  bool positions = false;
  size_t max_values = SIZE_MAX;  // In one YAML document, as written.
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

struct Document {
  Json value;  // Null if there is an error.
  int line = 1;
  std::string_view text;  // The part of the input that it was read from.
  std::optional<SyntaxError> error;
  std::vector<RepeatedKey> repeated_keys;
  SourceMap source;  // Empty unless positions were asked for.
};

// Turns a file's bytes into UTF-8: drops a byte order mark, and converts UTF-16.
std::string DecodeText(std::string bytes);

// Reads YAML documents, or a stream of JSON values, from decoded text. Empty documents are left out. Never throws: a
// document that does not parse carries its error, and the others are still read.
std::vector<Document> ReadDocuments(std::string_view text, const ReadOptions& options = {});

// The only document of `text`, or null if there is none. Throws Failure, with `name` and the line, on a syntax error.
Json ReadOneDocument(std::string_view text, std::string_view name, Dialect dialect = Dialect::kKubectl);

}  // namespace jobgate
