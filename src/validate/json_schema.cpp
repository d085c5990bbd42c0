#include "validate/json_schema.h"

#include <re2/re2.h>

#include <charconv>
#include <set>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/constraint_builder.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "document/failure.h"
#include "document/text.h"

namespace jobgate {
namespace {

using JsonAdapter = valijson::adapters::NlohmannJsonAdapter;

constexpr std::string_view kRe2Keyword = "x-re2-pattern";

class Re2Constraint : public valijson::constraints::PolyConstraint {
 public:
  explicit Re2Constraint(const std::string& pattern) : pattern_(std::make_shared<RE2>(pattern, RE2::Quiet)) {
    if (!pattern_->ok()) {
      throw Failure(fmt::format("the pattern {} is not valid RE2: {}", Quote(pattern), Printable(pattern_->error())));
    }
  }

  bool validate(const valijson::adapters::Adapter& target, const std::vector<std::string>& context,
                valijson::ValidationResults* results) const override {
    if (!target.isString() || RE2::PartialMatch(target.getString(), *pattern_)) return true;
    if (results != nullptr) results->pushError(context, "pattern");
    return false;
  }

 private:
  Constraint* cloneInto(void* memory) const override { return new (memory) Re2Constraint(*this); }
  size_t sizeOf() const override { return sizeof(*this); }

  std::shared_ptr<const RE2> pattern_;
};

struct Re2Builder : valijson::ConstraintBuilder {
  valijson::constraints::Constraint* make(const valijson::adapters::Adapter& pattern) const override {
    return new Re2Constraint(pattern.getString());
  }
};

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
      safe[keyword == "pattern" ? std::string(kRe2Keyword) : keyword] = RewriteValue(keyword, value, depth + 1);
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
Path PathOfContext(const Json& root, const std::vector<std::string>& context) {
  Path path;
  const Json* at = &root;
  for (size_t i = 1; i < context.size(); ++i) {
    const std::string step = context[i].substr(1, context[i].size() - 2);
    size_t index = 0;
    std::from_chars(step.data(), step.data() + step.size(), index);
    if (at->is_array() && index < at->size()) {
      path = path / index;
      at = &(*at)[index];
    } else if (at->is_object() && at->contains(step)) {
      path = path / step;
      at = &(*at)[step];
    }
  }
  return path;
}

}  // namespace

struct JsonSchema::Compiled {
  valijson::Schema schema;
};

JsonSchema::JsonSchema(const Json& schema) : compiled_(std::make_unique<Compiled>()) {
  try {
    const Json safe = SchemaRewriter(schema).Rewrite(schema);
    valijson::SchemaParser parser(valijson::SchemaParser::kDraft7);
    parser.addConstraintBuilder(std::string(kRe2Keyword), new Re2Builder);  // The parser deletes it.
    parser.populateSchema(JsonAdapter(safe), compiled_->schema);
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

std::optional<Path> JsonSchema::FindFault(const Json& value) const {
  if (Accepts(value)) return std::nullopt;
  valijson::ValidationResults results;
  valijson::Validator().validate(compiled_->schema, JsonAdapter(value), &results);
  return results.numErrors() == 0 ? Path() : PathOfContext(value, results.begin()->context);
}

}  // namespace jobgate
