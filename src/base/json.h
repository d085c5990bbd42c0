#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/same_text.h"

namespace simdjson::dom {
class element;
class parser;
}  // namespace simdjson::dom

namespace jobgate {

using Json = nlohmann::json;

// Deeper input is refused when it is read, so code may recurse over any Json. Real jobs nest about 20 deep.
inline constexpr size_t kMaxNestingDepth = 100;

// Bounds the memory and the time of one review. The largest real job that the API server can store has half as many.
inline constexpr size_t kMaxValues = 400'000;

// Throws Failure, naming the cause but not the content, if `text` is not one JSON value or holds too many.
Json ParseJson(std::string_view text, size_t max_values = SIZE_MAX);

// Does the same, for callers that read the parser's own form. The result is valid until `parser` is used again.
simdjson::dom::element ParseJsonInto(simdjson::dom::parser& parser, std::string_view text, size_t max_values);

// Counts the maps, lists and scalars, at any depth.
size_t CountParsedValues(const simdjson::dom::element& element);

// Copies a value that simdjson has parsed, so that a caller can take only a part of a large text.
Json ToJson(const simdjson::dom::element& element);

// Never throws: invalid UTF-8 is replaced.
std::string DumpJson(const Json& value, int indent = -1);
// Adds `text` to `json` as DumpJson would write it, with its quotes.
void AppendJsonString(std::string_view text, std::string& json);

// A key to look up in a map of strings. Most comparisons end at the first byte, and so need no call of memcmp.
struct MapKey {
  std::string_view text;

  static bool Less(std::string_view left, std::string_view right) {
    if (left.empty() || right.empty()) return left.size() < right.size();
    if (left[0] == right[0]) return !IsSameText(left, right) && left < right;
    return static_cast<unsigned char>(left[0]) < static_cast<unsigned char>(right[0]);
  }
  friend bool operator<(const std::string& stored, MapKey key) { return Less(stored, key.text); }
  friend bool operator<(MapKey key, const std::string& stored) { return Less(key.text, stored); }
};

// Follows the strings and brackets of JSON text a byte at a time, without parsing it.
class JsonScanner {
 public:
  // Returns whether `byte` is outside every string.
  bool Take(char byte) {
    if (in_string_ || byte == '"') {
      in_string_ = !in_string_ || escaped_ || byte != '"';
      escaped_ = !escaped_ && byte == '\\';
      return false;
    }
    if (byte == '{' || byte == '[') open_ += byte;
    if ((byte == '}' || byte == ']') && !open_.empty()) open_.pop_back();
    return true;
  }

  // Returns the brackets that are not closed yet, such as "{[".
  std::string_view open() const { return open_; }

 private:
  std::string open_;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace jobgate
