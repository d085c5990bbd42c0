#include "base/json.h"

#include <fmt/core.h>
#include <simdjson.h>
#include <array>

#include "base/encoding.h"
#include "base/failure.h"

namespace jobgate {
namespace {

// JSON lets these stand unescaped. A terminal obeys DEL and the C1 controls, and the others reorder or break the text
// around them.
bool IsUnescapedControl(char32_t code) {
  return (code >= 0x7F && code < 0xA0) || code == 0x061C || code == 0x200E || code == 0x200F ||
         (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

std::string EscapeControls(std::string json) {
  std::string escaped;
  size_t copied = 0;
  for (size_t at = 0; at < json.size(); ++at) {
    if (static_cast<unsigned char>(json[at]) < 0x7F) continue;
    const auto [code, bytes] = FirstCharacter(std::string_view{json}.substr(at));
    if (!IsUnescapedControl(code)) continue;
    escaped.append(json, copied, at - copied);
    escaped += fmt::format("\\u{:04x}", static_cast<uint32_t>(code));
    copied = at + bytes;
  }
  if (copied == 0) return json;
  escaped.append(json, copied);
  return escaped;
}

std::string DumpByLibrary(const Json& value, int indent = -1) {
  return EscapeControls(value.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace));
}

constexpr std::array<bool, 256> kStandsForItself = [] {
  std::array<bool, 256> plain{};
  for (size_t c = ' '; c < 0x7F; ++c) plain[c] = c != '"' && c != '\\';
  return plain;
}();

void AppendJson(const Json& value, std::string& json) {
  if (const auto* text = value.get_ptr<const std::string*>()) return AppendJsonString(*text, json);
  const size_t start = json.size();
  if (const auto* object = value.get_ptr<const Json::object_t*>()) {
    for (const auto& [key, member] : *object) {
      json += json.size() == start ? '{' : ',';
      AppendJsonString(key, json);
      json += ':';
      AppendJson(member, json);
    }
    json += object->empty() ? "{}" : "}";
  } else if (const auto* array = value.get_ptr<const Json::array_t*>()) {
    for (const Json& item : *array) {
      json += json.size() == start ? '[' : ',';
      AppendJson(item, json);
    }
    json += array->empty() ? "[]" : "]";
  } else if (value.is_number_integer()) {
    json += value.is_number_unsigned() ? std::to_string(value.get<uint64_t>()) : std::to_string(value.get<int64_t>());
  } else {
    json += value.is_boolean() ? (value.get<bool>() ? "true" : "false") : DumpByLibrary(value);
  }
}

}  // namespace

// The library decodes each byte of a string as UTF-8, which would be a third of all that /mutate costs.
void AppendJsonString(std::string_view text, std::string& json) {
  const size_t start = json.size();
  json.resize(start + 2 * text.size() + 2);
  char* end = &json[start];
  *end++ = '"';
  for (const char c : text) {
    if (kStandsForItself[static_cast<unsigned char>(c)]) {
      *end++ = c;
    } else if (c == '"' || c == '\\' || c == '\n') {
      *end++ = '\\';
      *end++ = c == '\n' ? 'n' : c;
    } else {
      json.replace(start, std::string::npos, DumpByLibrary(text));
      return;
    }
  }
  *end++ = '"';
  json.erase(static_cast<size_t>(end - json.data()));
}

Json ParseJson(std::string_view text, size_t max_values) {
  simdjson::dom::parser parser;
  return ToJson(ParseJsonInto(parser, text, max_values));
}

simdjson::dom::element ParseJsonInto(simdjson::dom::parser& parser, std::string_view text, size_t max_values) {
  // simdjson copies from the pointer, which an empty view may lack.
  if (text.data() == nullptr) text = "";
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
  return root;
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
  if (indent >= 0) return DumpByLibrary(value, indent);
  std::string json;
  AppendJson(value, json);
  return json;
}

}  // namespace jobgate
