#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace simdjson::dom {
class element;
}

namespace jobgate {

using Json = nlohmann::json;

// Deeper input is refused when it is read, so code may recurse over any Json. Real jobs nest about 20 deep.
inline constexpr size_t kMaxNestingDepth = 100;

// Throws Failure, naming the cause but not the content, if `text` is not one JSON value.
Json ParseJson(std::string_view text);

// Copies a value that simdjson has parsed. For callers that want only a part of a large text.
Json ToJson(const simdjson::dom::element& element);

// Never throws: invalid UTF-8 is replaced.
std::string DumpJson(const Json& value, int indent = -1);

}  // namespace jobgate
