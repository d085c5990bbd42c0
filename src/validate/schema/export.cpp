#include <map>

#include "base/text.h"
#include "validate/schema/schema.h"
#include "validate/schema/schema_node.h"

namespace jobgate {
namespace {

class SchemaExporter {
 public:
  SchemaExporter(const SchemaOptions& options, Json& definitions) : options_(options), definitions_(definitions) {}

  // A map with known fields becomes a definition, named after the first field that holds one, since many recur.
  Json Export(const SchemaNode& node, const std::string& field) {
    if (node.properties.empty()) return Describe(node, field);
    const auto [entry, is_new] = names_.try_emplace(&node, field);
    std::string& name = entry->second;
    if (is_new) {
      std::erase_if(name, [](char c) { return !IsAsciiAlphanumeric(c); });
      const std::string stem = name;
      for (int number = 2; definitions_.contains(name); ++number) name = stem + std::to_string(number);
      definitions_[name] = nullptr;
      definitions_[name] = Describe(node, field);
    }
    return {{"$ref", "#/definitions/" + name}};
  }

 private:
  // Kubernetes takes a null for an absent field.
  Json TypeNames(const SchemaNode& node) const {
    unsigned types = node.types | kNullType;
    if (node.format == SchemaNode::Format::kQuantity) {
      types |= kStringType | kIntegerType;
      if (options_.fractional_quantities || !options_.enforced_by_crd) types |= kFractionType;
    }
    if ((types & kFractionType) != 0) types &= ~kIntegerType;
    constexpr std::pair<JsonType, const char*> kNames[] = {
        {kObjectType, "object"},   {kArrayType, "array"},     {kStringType, "string"}, {kIntegerType, "integer"},
        {kFractionType, "number"}, {kBooleanType, "boolean"}, {kNullType, "null"}};
    Json names = Json::array();
    for (const auto& [type, name] : kNames) {
      if ((types & type) != 0) names.push_back(name);
    }
    return names;
  }

  Json Describe(const SchemaNode& node, const std::string& field) {
    Json schema = Json::object();
    if (node.types != kAnyType) schema["type"] = TypeNames(node);
    if (node.format == SchemaNode::Format::kQuantity) {
      schema["pattern"] = R"(^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$)";
      schema["patternErrorMessage"] = "Write a quantity, such as 8, 500m or 16Gi.";
    }
    if (!node.default_value->is_null()) schema["default"] = node.default_value->ToJson();
    for (const ValueConstraint& constraint : node.constraints) schema[constraint.keyword] = constraint.argument;
    if (schema.contains("enum")) schema["enum"].push_back(nullptr);

    for (const auto& [name, property] : node.properties) schema["properties"][name] = Export(*property, name);
    if (node.other_properties != nullptr) {
      schema["additionalProperties"] = Export(*node.other_properties, field);
    } else if (node.closed && options_.unknown_fields != UnknownFields::kIgnore) {
      schema["additionalProperties"] = false;
    }
    for (const std::string& name : node.required) {
      const auto property = node.properties.find(name);
      const bool has_default = property != node.properties.end() && !property->second->default_value->is_null();
      if (options_.enforced_by_crd && !has_default) schema["required"].push_back(name);
    }
    if (node.items != nullptr) schema["items"] = Export(*node.items, field);
    if (node.is_set && options_.enforced_by_crd) schema["uniqueItems"] = true;
    return schema;
  }

  const SchemaOptions& options_;
  Json& definitions_;
  std::map<const SchemaNode*, std::string> names_;
};

}  // namespace

Json Schema::Export(const SchemaOptions& options, const std::string& name, Json& definitions) const {
  return SchemaExporter(options, definitions).Export(*root_, name);
}

}  // namespace jobgate
