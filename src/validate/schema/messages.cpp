#include "validate/schema/messages.h"

#include "base/credentials.h"
#include "base/numbers.h"
#include "base/text.h"
#include "kube/quantity.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

std::string NameTypes(unsigned types) {
  std::vector<std::string_view> names;
  if ((types & kObjectType) != 0) names.emplace_back("a map");
  if ((types & kArrayType) != 0) names.emplace_back("a list");
  if ((types & kIntegerType) != 0) names.emplace_back((types & kFractionType) != 0 ? "a number" : "a whole number");
  if ((types & kStringType) != 0) names.emplace_back("a string");
  if ((types & kBooleanType) != 0) names.emplace_back("true or false");
  return ListOf(names);
}

// Returns the least that such a map holds, as "{name: ...}". It is empty if the map needs no field.
std::string SketchOf(const SchemaNode& schema) {
  if (schema.properties.contains("name") && schema.properties.contains("valueFrom")) return "{name: NAME, value: TEXT}";
  std::vector<std::string> fields;
  for (const std::string& name : schema.required) fields.push_back(name + ": ...");
  if (fields.empty() && schema.properties.size() == 1) fields.push_back(schema.properties.begin()->first + ": ...");
  return fields.empty() ? "" : "{" + Join(fields, ", ") + "}";
}

std::string FixForList(const Field& value, const SchemaNode& schema, const Field& map) {
  const std::string name = FieldName(value);
  if (value.is_string() && name == "command") return FixForCommandLine(value.text());
  if (value.is_string() && name == "args") {
    // Only a shell, or an entrypoint that may be one, takes a whole line.
    const Field command = map["command"];
    const std::string_view last = command.size() > 0 ? command.item(command.size() - 1).text() : command.text();
    if (last.empty()) return "write a list with one item for each word, or with one item if the entrypoint is a shell";
    const bool is_script = last == "--" || (last.ends_with('c') && last.find('-') != std::string_view::npos);
    return is_script ? R"(write it as a list of one item, with "- " before it)" : FixForArguments(value.text());
  }
  const bool is_one_item = value.is_object() && schema.items != nullptr && value.size() > 0 &&
                           schema.items->properties.contains(value.cell().children().front().key());
  if (is_one_item) return R"(write it as a list, with "- " before the first key of each item)";
  const std::string sketch = schema.items != nullptr ? SketchOf(*schema.items) : "";
  return sketch.empty() ? R"(write it as a list, with "- " before each item)"
                        : "write it as a list, with each item as - " + sketch;
}

// People write a file's mode in octal, so "400" without its quotes would be another mode.
bool IsFileMode(const Field& value) {
  return Contains({"mode", "defaultMode"}, FieldName(value)) && ParseWholly<int64_t>(value.text()) >= 8;
}

std::string FixForType(const Field& value, const SchemaNode& schema, const Field& map) {
  const unsigned wanted = schema.types;
  const std::string_view text = value.text();
  if (!value) return "give the item a value, or remove it";
  if ((wanted & kStringType) != 0) {
    if (value.boolean()) return "put it in quotes; YAML reads true, false, yes, no, on, off, y and n as booleans";
    if (value.is_object()) return "write a single value; put it in quotes if it holds \": \" or starts with {";
    return value.is_array() ? "write a single value" : "put it in quotes";
  }
  if ((wanted & kArrayType) != 0) return FixForList(value, schema, map);
  if ((wanted & kObjectType) != 0) {
    if (value.is_array()) return "remove the \"- \" before its keys";
    if (const std::string sketch = SketchOf(schema); !sketch.empty()) return "write it as " + sketch;
    return text.find(':') != std::string_view::npos ? "put a space after the colon" : "write it as key: value pairs";
  }
  if ((wanted & kIntegerType) != 0 && IsFileMode(value))
    return "write it without quotes: with a 0 before it if it is octal, as in 0400, which in JSON is 256";
  const bool quoted = (wanted & kBooleanType) != 0
                          ? Contains({"true", "false"}, Lower(text))
                          : !text.empty() && text.find_first_not_of("-0123456789") == text.npos;
  return quoted ? "remove the quotes" : "write " + NameTypes(wanted);
}

// Adds the quotes, or takes them away.
std::optional<FieldEdit> EditForType(const Field& value, unsigned wanted) {
  if ((wanted & kStringType) != 0) {
    // A field that takes a number too does not want `yes` or 1.5 as a string.
    const bool is_text = (wanted & kIntegerType) == 0 && (value.boolean() || value.is_number());
    return is_text ? std::optional(FieldEdit{FieldEdit::Action::kQuote, value.ToJson()}) : std::nullopt;
  }
  const std::string text = Lower(value.text());
  if ((wanted & kBooleanType) != 0 && Contains({"true", "false"}, text)) {
    return FieldEdit{FieldEdit::Action::kSet, value.ToJson(), text == "true"};
  }
  // YAML would read 080 as a string, and 010 as 8.
  const std::optional<int64_t> number = ParseWholly<int64_t>(text);
  if ((wanted & kIntegerType) == 0 || !number || std::to_string(*number) != text || IsFileMode(value))
    return std::nullopt;
  return FieldEdit{FieldEdit::Action::kSet, value.ToJson(), *number};
}

}  // namespace

Wording WordWrongType(const Field& value, const SchemaNode& schema, const Field& map) {
  std::string shown = value ? Show(value) : "empty";
  if (value && value.size() == 0 && MayBeCredential(map["name"].text(), shown)) {
    shown = value.is_string() ? "this string" : "this value";
  }
  return {fmt::format("{} must be {}, not {}", FieldName(value), NameTypes(schema.types), shown),
          FixForType(value, schema, map), EditForType(value, schema.types)};
}

Wording WordBadQuantity(const Field& value) {
  std::string guess(value.text());
  std::erase(guess, ' ');
  if (guess.ends_with('B') || guess.ends_with('b')) guess.pop_back();
  const size_t unit = guess.find_first_not_of("0123456789.");
  if (unit != std::string::npos && unit > 0) {
    const std::string folded = Lower(guess.substr(unit));
    for (const std::string_view suffix : {"Ki", "Mi", "Gi", "Ti", "Pi", "k", "M", "G", "T", "P"}) {
      if (folded == Lower(suffix)) guess.replace(unit, std::string::npos, suffix);
    }
  }
  // 16GiB can only be 16Gi, but people write 16GB for both 16G and 16Gi. For a CPU, 500mi is 500m and no 500Mi.
  const std::string name = Lower(FieldName(value));
  const bool counts_bytes =
      Contains({"memory", "storage", "ephemeral-storage", "sizelimit"}, name) || name.starts_with("hugepages-");
  const bool is_sure =
      counts_bytes && guess.ends_with('i') && Quantity::Parse(guess) && value.text().starts_with(guess.substr(0, unit));
  return {fmt::format("{} is not a quantity", Show(value)),
          Quantity::Parse(guess) ? fmt::format("did you mean {}?", Quote(guess))
                                 : "write a number with an optional suffix, such as 8, 500m or 16Gi",
          is_sure ? std::optional(FieldEdit{FieldEdit::Action::kSet, value.ToJson(), guess}) : std::nullopt};
}

Wording WordFailedConstraint(const Field& value, const ValueConstraint& constraint) {
  const std::string& keyword = constraint.keyword;
  const std::string name = FieldName(value);
  const std::string limit = DumpJson(constraint.argument);
  const std::string cannot_be = fmt::format("{} cannot be {}", name, Show(value));
  if (keyword == "enum") {
    std::vector<std::string> texts;
    for (const Json& choice : constraint.argument)
      texts.push_back(choice.is_string() ? choice.get<std::string>() : DumpJson(choice));
    const std::vector<std::string_view> choices(texts.begin(), texts.end());
    return {cannot_be, SuggestOneOf(value.text(), choices), RespellValue(value.text(), choices)};
  }
  if (keyword == "minimum") return {cannot_be, fmt::format("use {} or more", limit)};
  if (keyword == "maximum") return {cannot_be, fmt::format("use {} or less", limit)};
  if (keyword == "exclusiveMinimum") return {cannot_be, "use more than " + limit};
  if (keyword == "exclusiveMaximum") return {cannot_be, "use less than " + limit};
  if (keyword == "multipleOf") return {cannot_be, "use a multiple of " + limit};
  if (keyword == "pattern") {
    const auto& pattern = constraint.argument.get_ref<const std::string&>();
    if (!pattern.starts_with("^[a-z0-9]([-a-z0-9]*[a-z0-9])?")) return {cannot_be, "make it match " + pattern};
    return {cannot_be, fmt::format("use lower-case letters, digits{} and start and end with a letter or a digit",
                                   pattern.find("\\.") == std::string::npos ? " and -," : ", - and .,")};
  }
  const auto size = static_cast<int64_t>(value.is_string() ? value.text().size() : value.size());
  const std::string has = Count(size, value.is_string() ? "character" : value.is_array() ? "item" : "field");
  if (keyword.starts_with("max"))
    return {fmt::format("{} has {}, above the {} allowed", name, has, limit), "shorten it to " + limit};
  if (size == 0) return {name + " is empty", value.is_array() ? "add an item to it" : "give it a value"};
  return {fmt::format("{} has {}", name, has), "give it at least " + limit};
}

}  // namespace jobgate
