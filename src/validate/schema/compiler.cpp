#include <bit>
#include <mutex>

#include "base/failure.h"
#include "base/text.h"
#include "validate/schema/schema.h"
#include "validate/schema/schema_node.h"

namespace jobgate {
namespace {

constexpr std::string_view kValueKeywords[] = {"enum",          "minimum",  "maximum",   "minLength",
                                               "maxLength",     "minItems", "maxItems",  "minProperties",
                                               "maxProperties", "pattern",  "multipleOf"};

void RequireShape(bool fits, const Cell& value, std::string_view shape) {
  if (!fits) throw Failure(fmt::format("the schema is malformed: {} must be {}", Quote(value.key()), shape));
}

bool IsSet(const Cell& schema, std::string_view flag) {
  const Cell* value = schema.Find(flag);
  return value != nullptr && value->is_boolean() && value->integer() != 0;
}

unsigned TypeNamed(const Cell& name) {
  static constexpr std::pair<std::string_view, unsigned> kTypes[] = {
      {"string", kStringType},   {"object", kObjectType},   {"array", kArrayType},
      {"integer", kIntegerType}, {"boolean", kBooleanType}, {"number", kIntegerType | kFractionType},
      {"null", kNullType}};
  unsigned types = 0;
  for (const Cell& one : name.is_array() ? name.children() : std::span(&name, 1)) {
    RequireShape(one.is_string(), name, "a string, or a list of strings");
    const auto* found = std::ranges::find(kTypes, one.text(), [](const auto& type) { return type.first; });
    if (found == std::end(kTypes)) throw Failure("unknown type " + Quote(one.text()));
    types |= found->second;
  }
  return types;
}

std::vector<std::string> NamesIn(const Cell& list) {
  RequireShape(list.is_array() && std::ranges::all_of(list.children(), &Cell::is_string), list, "a list of strings");
  std::vector<std::string> names;
  for (const Cell& name : list.children()) names.emplace_back(name.text());
  return names;
}

SchemaNode::Format FormatOf(const Cell& schema) {
  const Cell* written = schema.Find("format");
  const Cell* pattern = schema.Find("pattern");
  const std::string_view format = written != nullptr ? written->text() : "";
  // CRDs know a quantity only by its pattern, whose suffixes give it away.
  if (format == "quantity" || (pattern != nullptr && pattern->text().find("[KMGTPE]i") != std::string::npos)) {
    return SchemaNode::Format::kQuantity;
  }
  if (format == "int32") return SchemaNode::Format::kInt32;
  return format == "date-time" ? SchemaNode::Format::kDateTime : SchemaNode::Format::kNone;
}

ValueConstraint ReadConstraint(const Cell& schema, const Cell& argument) {
  std::string name(argument.key());
  if (name.starts_with("min") || name.starts_with("max")) RequireShape(argument.is_number(), argument, "a number");
  // OpenAPI makes a bound exclusive with a flag beside it.
  if (name == "minimum" && IsSet(schema, "exclusiveMinimum")) name = "exclusiveMinimum";
  if (name == "maximum" && IsSet(schema, "exclusiveMaximum")) name = "exclusiveMaximum";
  return {name, argument.ToJson(), std::make_unique<JsonSchema>(Json{{name, argument.ToJson()}})};
}

}  // namespace

bool ValueConstraint::Accepts(const Cell& value) const {
  // valijson would need a copy of all that is in a map or a list, only to count it.
  const bool counts = value.is_structured() && keyword.ends_with(value.is_array() ? "Items" : "Properties");
  if (!counts) return schema->Accepts(value.ToJson());
  return keyword.starts_with("min") ? value.size() >= argument.get<size_t>() : value.size() <= argument.get<size_t>();
}

void SchemaNode::IndexProperties() {
  likely_.assign(properties.empty() ? 0 : std::bit_ceil(4 * properties.size()), nullptr);
  for (const Properties::value_type& property : properties) likely_[SlotOf(property.first)] = &property;
}

SchemaNode* SchemaCompiler::Compile(const Cell& schema, const Definitions& definitions) {
  const std::lock_guard lock(mutex_);
  return Add(schema, definitions);
}

SchemaNode* SchemaCompiler::Add(const Cell& schema, const Definitions& definitions) {
  const Cell* reference = schema.Find("$ref");
  if (reference == nullptr) {
    SchemaNode& node = nodes_.emplace_back();
    Fill(node, schema, definitions);
    return &node;
  }
  if (!definitions) throw Failure("this schema cannot use $ref");
  const std::string_view target = reference->text();
  const auto [named, is_new] = named_.try_emplace(std::string(target.substr(target.rfind('/') + 1)));
  if (!is_new) return named->second;
  SchemaNode* node = named->second = &nodes_.emplace_back();
  node->pending = true;
  node->compile = [this, node, &name = named->first, &definitions] {
    const std::lock_guard lock(mutex_);
    if (!node->pending) return;
    Fill(*node, *definitions(name), definitions);
    node->pending = false;
  };
  return node;
}

void SchemaCompiler::Fill(SchemaNode& node, const Cell& schema, const Definitions& definitions) {
  RequireShape(schema.is_object(), schema, "a map");
  node.format = FormatOf(schema);
  for (const Cell& value : schema.children()) {
    const std::string_view keyword = value.key();
    if (keyword == "type") {
      node.types = TypeNamed(value);
    } else if (keyword == "properties") {
      RequireShape(value.is_object(), value, "a map");
      node.closed = true;
      for (const Cell& property : value.children())
        node.properties.emplace_hint(node.properties.end(), property.key(), Add(property, definitions));
    } else if (keyword == "additionalProperties" && value.is_object()) {
      node.other_properties = Add(value, definitions);
    } else if (keyword == "items") {
      node.items = Add(value, definitions);
    } else if (keyword == "required") {
      node.required = NamesIn(value);
    } else if (keyword == "default") {
      node.default_value = MakeDocument(value.ToJson());
    } else if (keyword == "x-kubernetes-list-map-keys") {
      node.list_keys = NamesIn(value);
    } else if (keyword == "x-kubernetes-list-type") {
      node.is_set = value.text() == "set";
    } else if (keyword == "x-kubernetes-int-or-string" && IsSet(schema, keyword)) {
      node.types = kIntegerType | kStringType;
    } else if (Contains(kValueKeywords, keyword) && node.format != SchemaNode::Format::kQuantity) {
      node.constraints.push_back(ReadConstraint(schema, value));
    }
  }
  node.IndexProperties();
  if (IsSet(schema, "nullable")) node.types |= kNullType;
  if (IsSet(schema, "x-kubernetes-preserve-unknown-fields") || IsSet(schema, "additionalProperties"))
    node.closed = false;
}

Schema Schema::FromCrd(const Json& open_api_schema) {
  const SchemaNode* metadata = BuiltIn("kubernetes.json", "ObjectMeta").root_;
  auto compiler = std::make_shared<SchemaCompiler>();
  SchemaNode* root = compiler->Compile(Tree(open_api_schema).root().cell(), nullptr);
  const SchemaNode* anything = compiler->Compile(Cell(Cell::Type::kObject), nullptr);
  // The API server judges these itself, and drops a status that is sent with the object.
  root->properties["metadata"] = metadata;
  for (const char* name : {"apiVersion", "kind", "status"}) root->properties[name] = anything;
  root->IndexProperties();
  return {std::move(compiler), root};
}

}  // namespace jobgate
