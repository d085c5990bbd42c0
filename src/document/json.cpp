#include "document/json.h"

#include <fmt/core.h>
#include <simdjson.h>

#include "document/failure.h"

namespace jobgate {

Json ParseJson(std::string_view text, size_t max_values) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  simdjson::error_code error = parser.allocate(text.size(), kMaxNestingDepth);
  if (error == simdjson::SUCCESS) error = parser.parse(text.data(), text.size()).get(root);
  if (error == simdjson::DEPTH_ERROR) {
    throw Failure(fmt::format("the JSON nests more than {} levels deep", kMaxNestingDepth));
  }
  if (error != simdjson::SUCCESS) throw Failure(fmt::format("not JSON: {}", simdjson::error_message(error)));
  if (text.size() > max_values && CountParsedValues(root) > max_values) {
    throw Failure(fmt::format("the JSON holds more than {} values", max_values));
  }
  return ToJson(root);
}

size_t CountValues(const Json& value) {
  size_t count = 1;
  if (!value.is_structured()) return count;
  for (const Json& child : value) count += CountValues(child);
  return count;
}

size_t CountParsedValues(const simdjson::dom::element& element) {
  size_t count = 1;
  if (simdjson::dom::object fields; element.get(fields) == simdjson::SUCCESS) {
    for (const auto& [key, value] : fields) count += CountParsedValues(value);
  } else if (simdjson::dom::array items; element.get(items) == simdjson::SUCCESS) {
    for (const simdjson::dom::element item : items) count += CountParsedValues(item);
  }
  return count;
}

Json ToJson(const simdjson::dom::element& element) {
  using Type = simdjson::dom::element_type;
  switch (element.type()) {
    case Type::OBJECT: {
      Json::object_t object;
      const simdjson::dom::object fields = element.get_object().value_unsafe();
      // Kubernetes sends keys in order, which makes the hint right.
      for (const auto& [key, value] : fields) object.emplace_hint(object.end(), key, nullptr)->second = ToJson(value);
      return object;
    }
    case Type::ARRAY: {
      Json::array_t array;
      const simdjson::dom::array items = element.get_array().value_unsafe();
      array.reserve(items.size());
      for (const simdjson::dom::element item : items) array.push_back(ToJson(item));
      return array;
    }
    case Type::STRING:
      return element.get_string().value_unsafe();
    case Type::INT64:
      return element.get_int64().value_unsafe();
    case Type::UINT64:
      return element.get_uint64().value_unsafe();
    case Type::DOUBLE:
      return element.get_double().value_unsafe();
    case Type::BOOL:
      return element.get_bool().value_unsafe();
    case Type::NULL_VALUE:
      break;
  }
  return nullptr;
}

std::string DumpJson(const Json& value, int indent) {
  return value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace jobgate
