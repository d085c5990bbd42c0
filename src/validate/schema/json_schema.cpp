#include "validate/schema/json_schema.h"

#include <valijson/validator.hpp>

#include "base/budget.h"
#include "base/failure.h"
#include "base/numbers.h"
#include "base/text.h"
#include "job/identity.h"
#include "validate/schema/json_schema_keywords.h"

namespace jobgate {
namespace {

// Makes a schema safe for valijson: no std::regex, no reference that can loop, and no keyword silently ignored.
class SchemaRewriter {
 public:
  explicit SchemaRewriter(const Json& root) : root_(root) {}

  Json Rewrite(const Json& schema, size_t depth = 0) {
    constexpr size_t kMostSchemas = 10'000;
    if (depth > kMaxNestingDepth || ++count_ > kMostSchemas) throw Failure("the schema is recursive or too large");
    if (schema.is_boolean()) return schema.get<bool>() ? Json::object() : Json{{"not", Json::object()}};
    if (!schema.is_object()) throw Failure("a schema must be a map, true or false");
    if (schema.contains("$ref")) return Rewrite(Resolve(schema["$ref"]), depth + 1);

    Json safe = Json::object();
    for (const auto& [keyword, value] : schema.get_ref<const Json::object_t&>()) {
      if (Contains(kNotes, keyword) || keyword.starts_with("x-")) continue;
      Json rewritten = RewriteValue(keyword, value, depth + 1);
      if (keyword == "pattern") {
        safe[kRe2Keyword] = std::move(rewritten);
      } else if (keyword == "uniqueItems") {
        safe[kUniqueKeyword] = std::move(rewritten);
      } else if (keyword == "propertyNames") {
        safe[kKeysKeyword] = DumpJson(rewritten);
      } else {
        safe[keyword] = std::move(rewritten);
      }
    }
    return safe;
  }

 private:
  static constexpr std::string_view kNotes[] = {"$schema", "$id",      "$comment",    "title", "description",
                                                "default", "examples", "definitions", "$defs"};
  static constexpr std::string_view kKeywords[] = {"type",
                                                   "enum",
                                                   "const",
                                                   "pattern",
                                                   "required",
                                                   "minimum",
                                                   "maximum",
                                                   "multipleOf",
                                                   "minLength",
                                                   "exclusiveMinimum",
                                                   "exclusiveMaximum",
                                                   "maxLength",
                                                   "minItems",
                                                   "maxItems",
                                                   "uniqueItems",
                                                   "minProperties",
                                                   "maxProperties",
                                                   "properties",
                                                   "dependencies",
                                                   "items",
                                                   "contains",
                                                   "additionalItems",
                                                   "additionalProperties",
                                                   "propertyNames",
                                                   "not",
                                                   "if",
                                                   "then",
                                                   "else",
                                                   "allOf",
                                                   "anyOf",
                                                   "oneOf"};

  const Json& Resolve(const Json& reference) const {
    const std::string target = reference.is_string() ? reference.get<std::string>() : "";
    if (!target.starts_with('#')) throw Failure("$ref can only point into the same schema, as in #/definitions/name");
    return root_.at(Json::json_pointer(target.substr(1)));
  }

  Json RewriteValue(const std::string& keyword, Json value, size_t depth) {
    if (keyword == "format") throw Failure("format is not supported; use pattern");
    if (keyword == "patternProperties")
      throw Failure("patternProperties is not supported; use propertyNames with a pattern");
    if (!Contains(kKeywords, keyword)) {
      const std::string_view closest = Closest(keyword, kKeywords);
      throw Failure(fmt::format("{} is not a JSON Schema keyword{}", Quote(keyword),
                                closest.empty() ? "" : fmt::format("; did you mean {}?", Quote(closest))));
    }
    if (Contains({"properties", "dependencies", "allOf", "anyOf", "oneOf"}, keyword) ||
        (keyword == "items" && value.is_array())) {
      for (Json& part : value) {
        if (!part.is_array()) part = Rewrite(part, depth);
      }
    } else if (Contains({"items", "contains", "additionalItems", "additionalProperties", "propertyNames", "not", "if",
                         "then", "else"},
                        keyword)) {
      return Rewrite(value, depth);
    }
    return value;
  }

  const Json& root_;
  size_t count_ = 0;
};

// valijson writes "<root>", then "[key]" and "[0]" alike.
Path PathOfContext(const Json& root, const ValijsonContext& context) {
  std::vector<Path::Step> steps;
  const Json* at = &root;
  for (size_t i = 1; i < context.size(); ++i) {
    const std::string step = context[i].substr(1, context[i].size() - 2);
    const size_t index = ParseWholly<size_t>(step).value_or(0);
    if (at->is_array() && index < at->size()) {
      steps.emplace_back(index);
      at = &(*at)[index];
    } else if (at->is_object() && at->contains(step)) {
      steps.emplace_back(step);
      at = &(*at)[step];
    }
  }
  return Path(std::move(steps));
}

// valijson copies the keys above each value that it visits. Returns how many values there are.
size_t SpendOnLongKeys(const Json& value) {
  constexpr size_t kLongKey = 256;
  size_t count = 1;
  if (!value.is_structured()) return count;
  for (auto child = value.begin(); child != value.end(); ++child) {
    const size_t below = SpendOnLongKeys(*child);
    if (value.is_object() && child.key().size() > kLongKey) Budget::Spend(below * child.key().size());
    count += below;
  }
  return count;
}

// Keeps the errors that have no other below them: after each, valijson adds one for every schema around it.
std::vector<JsonSchema::Fault> FaultsOf(const valijson::ValidationResults& results, const Json& value) {
  std::vector<JsonSchema::Fault> faults;
  for (const valijson::ValidationResults::Error& error : results) {
    Path path = PathOfContext(value, error.context);
    const std::string_view text = error.description;
    const bool wraps = text.starts_with("Failed to validate") && !faults.empty() && faults.back().path.StartsWith(path);
    if (!wraps) {
      faults.push_back({std::move(path), Shorten(text, 300)});
    } else if (text.find("anyOf") != std::string_view::npos || text.find("oneOf") != std::string_view::npos) {
      // Meeting one alternative would do, so they are all shown at the field where the first fails.
      auto first = faults.end();
      while (first != faults.begin() && std::prev(first)->path.StartsWith(path)) --first;
      for (auto other = std::next(first); other != faults.end(); ++other) other->path = first->path;
    }
  }
  return faults;
}

}  // namespace

struct JsonSchema::Compiled {
  valijson::Schema schema;
};

JsonSchema::JsonSchema(const Json& schema) : compiled_(std::make_unique<Compiled>()) {
  try {
    CompileSafeSchema(SchemaRewriter(schema).Rewrite(schema), compiled_->schema);
  } catch (const Failure&) {
    throw;
  } catch (const std::exception& error) {
    throw Failure("the schema is malformed: " + Printable(error.what()));
  }
}

JsonSchema::~JsonSchema() = default;

bool JsonSchema::Accepts(const Json& value) const {
  return valijson::Validator().validate(compiled_->schema, JsonAdapter(value), nullptr);
}

std::vector<JsonSchema::Fault> JsonSchema::FindFaults(const Json& value) const {
  // valijson keeps several errors for each fault, each with its whole path.
  constexpr size_t kMostValuesToList = 20'000;
  constexpr size_t kBytesPerListedValue = 1024;
  const size_t values = SpendOnLongKeys(value);
  if (Accepts(value)) return {};
  if (values > kMostValuesToList) return {{.detail = Fingerprint(*MakeDocument(value))}};
  Budget::Announce(values * kBytesPerListedValue);
  valijson::ValidationResults results;
  valijson::Validator().validate(compiled_->schema, JsonAdapter(value), &results);
  std::vector<Fault> faults = FaultsOf(results, value);
  if (faults.empty()) faults.emplace_back();
  return faults;
}

}  // namespace jobgate
