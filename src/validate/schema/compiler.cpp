#include <simdjson.h>

#include <mutex>
#include <optional>

#include "base/failure.h"
#include "base/text.h"
#include "document/yaml/reader.h"
#include "validate/schema/schema.h"
#include "validate/schema/schema_node.h"

namespace jobgate {
namespace {

constexpr std::string_view kValueKeywords[] = {"enum",          "minimum",  "maximum",   "minLength",
                                               "maxLength",     "minItems", "maxItems",  "minProperties",
                                               "maxProperties", "pattern",  "multipleOf"};

unsigned TypeNamed(const Json& name) {
  static const std::map<std::string, unsigned> kTypes = {
      {"object", kObjectType},   {"array", kArrayType},     {"string", kStringType},
      {"integer", kIntegerType}, {"boolean", kBooleanType}, {"number", kIntegerType | kFractionType},
      {"null", kNullType}};
  unsigned types = 0;
  for (const Json& one : name) {
    const auto found = kTypes.find(one.get<std::string>());
    if (found == kTypes.end()) throw Failure("unknown type " + Quote(one.get<std::string>()));
    types |= found->second;
  }
  return types;
}

SchemaNode::Format FormatOf(const Json& schema) {
  const std::string format = schema.value("format", "");
  // CRDs know a quantity only by its pattern, whose suffixes give it away.
  if (format == "quantity" || schema.value("pattern", "").find("[KMGTPE]i") != std::string::npos) {
    return SchemaNode::Format::kQuantity;
  }
  if (format == "int32") return SchemaNode::Format::kInt32;
  return format == "date-time" ? SchemaNode::Format::kDateTime : SchemaNode::Format::kNone;
}

void AddConstraints(const Json& schema, SchemaNode& node) {
  for (const auto& [keyword, argument] : schema.get_ref<const Json::object_t&>()) {
    if (!Contains(kValueKeywords, keyword) || node.format == SchemaNode::Format::kQuantity) continue;
    // OpenAPI makes a bound exclusive with a flag beside it.
    const std::string exclusive = keyword == "minimum"   ? "exclusiveMinimum"
                                  : keyword == "maximum" ? "exclusiveMaximum"
                                                         : "";
    const std::string name = schema.value(exclusive, false) ? exclusive : keyword;
    node.constraints.push_back({name, argument, std::make_unique<JsonSchema>(Json{{name, argument}})});
  }
}

// The files of schemas/, parsed and compiled as they are first needed.
class SchemaLibrary {
 public:
  const SchemaNode* Compile(std::string_view file, std::string_view definition) {
    return compiler_.Compile({{"$ref", definition}}, [this, own = std::string(file)](const std::string& name) {
      for (const std::string_view candidate : {std::string_view(own), kGeneratedFile}) {
        if (Json found = Find(candidate, name); !found.is_null()) return found;
      }
      for (const Json& imported :
           (own == kGeneratedFile ? Json::array() : files_[own].value("imports", Json::array()))) {
        if (Json found = Find(imported.get_ref<const std::string&>(), name); !found.is_null()) return found;
      }
      throw Failure(fmt::format("schemas/{} has no definition {}", own, name));
    });
  }

 private:
  static constexpr std::string_view kGeneratedFile = "kubernetes.json";

  Json Find(std::string_view file, const std::string& name) {
    if (file == kGeneratedFile) return FindGenerated(name);
    const std::string_view text = EmbeddedSchemaFile(file);
    Json& parsed = files_[std::string(file)];
    if (parsed.is_null()) parsed = file.ends_with(".json") ? ParseJson(text) : ReadOneDocument(text, file);
    return parsed.at("definitions").value(name, Json());
  }

  // A run needs few of this file's many definitions, so only those are copied out of simdjson's document.
  Json FindGenerated(const std::string& name) {
    if (!generated_) {
      const std::string_view text = EmbeddedSchemaFile(kGeneratedFile);
      generated_ = parser_.parse(text.data(), text.size())["definitions"].get_object().value();
    }
    simdjson::dom::element definition;
    return generated_->at_key(name).get(definition) == simdjson::SUCCESS ? ToJson(definition) : Json();
  }

  SchemaCompiler compiler_;
  simdjson::dom::parser parser_;
  std::optional<simdjson::dom::object> generated_;
  std::map<std::string, Json> files_;
};

}  // namespace

SchemaNode* SchemaCompiler::Compile(const Json& schema, const Definitions& definitions) {
  const std::lock_guard lock(mutex_);
  return Add(schema, definitions);
}

SchemaNode* SchemaCompiler::Add(const Json& schema, const Definitions& definitions) {
  const auto reference = schema.find("$ref");
  if (reference == schema.end()) {
    SchemaNode& node = nodes_.emplace_back();
    Fill(node, schema, definitions);
    return &node;
  }
  if (!definitions) throw Failure("this schema cannot use $ref");
  const auto& target = reference->get_ref<const std::string&>();
  const std::string name = target.substr(target.rfind('/') + 1);
  SchemaNode*& node = named_[name];
  if (node == nullptr) {
    node = &nodes_.emplace_back();
    node->pending = true;
    node->compile = [this, later = node, name, definitions] {
      const std::lock_guard lock(mutex_);
      if (!later->pending) return;
      Fill(*later, definitions(name), definitions);
      later->pending = false;
    };
  }
  return node;
}

void SchemaCompiler::Fill(SchemaNode& node, const Json& schema, const Definitions& definitions) {
  node.format = FormatOf(schema);
  for (const auto& [keyword, value] : schema.get_ref<const Json::object_t&>()) {
    if (keyword == "type") {
      node.types = TypeNamed(value);
    } else if (keyword == "properties") {
      node.closed = true;
      for (const auto& [name, property] : value.get_ref<const Json::object_t&>()) {
        node.properties.emplace_hint(node.properties.end(), name, Add(property, definitions));
      }
    } else if (keyword == "additionalProperties" && value.is_object()) {
      node.other_properties = Add(value, definitions);
    } else if (keyword == "items") {
      node.items = Add(value, definitions);
    } else if (keyword == "required") {
      value.get_to(node.required);
    } else if (keyword == "default") {
      node.default_value = MakeDocument(value);
    } else if (keyword == "x-kubernetes-list-map-keys") {
      value.get_to(node.list_keys);
    } else if (keyword == "x-kubernetes-list-type") {
      node.is_set = value == "set";
    } else if (keyword == "x-kubernetes-int-or-string" && value == true) {
      node.types = kIntegerType | kStringType;
    }
  }
  if (schema.value("nullable", false)) node.types |= kNullType;
  if (schema.value("x-kubernetes-preserve-unknown-fields", false) ||
      schema.value("additionalProperties", Json()) == true) {
    node.closed = false;
  }
  AddConstraints(schema, node);
}

const Schema& Schema::BuiltIn(std::string_view file, std::string_view definition) {
  static std::mutex mutex;
  // Never freed, which would take a twentieth of a short run.
  static SchemaLibrary& library = *new SchemaLibrary;
  static std::map<std::string, Schema, std::less<>> schemas;
  const std::lock_guard lock(mutex);
  if (const auto found = schemas.find(definition); found != schemas.end()) return found->second;
  return schemas.emplace(definition, Schema(nullptr, SchemaLink(library.Compile(file, definition)).get()))
      .first->second;
}

Schema Schema::FromCrd(const Json& open_api_schema) {
  const SchemaNode* metadata = BuiltIn("kubernetes.json", "ObjectMeta").root_;
  const SchemaNode* anything = nullptr;
  auto compiler = std::make_shared<SchemaCompiler>();
  SchemaNode* root = nullptr;
  try {
    root = compiler->Compile(open_api_schema, nullptr);
    anything = compiler->Compile(Json::object(), nullptr);
  } catch (const Json::exception& error) {
    throw Failure("the schema is malformed: " + Printable(error.what()));
  }
  // The API server judges these itself, and drops a status that is sent with the object.
  root->properties["metadata"] = metadata;
  for (const char* name : {"apiVersion", "kind", "status"}) root->properties[name] = anything;
  return {std::move(compiler), root};
}

}  // namespace jobgate
