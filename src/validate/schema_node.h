#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "validate/json_schema.h"

// A compiled schema. As in the API server, structure (types, known fields, list keys) is one walk, and constraints on
// values are JSON Schema's, which valijson judges.
namespace jobgate {

enum JsonType : unsigned {
  kObjectType = 1,
  kArrayType = 2,
  kStringType = 4,
  kIntegerType = 8,
  kFractionType = 16,
  kBooleanType = 32,
  kNullType = 64,
  kAnyType = 127,
};

// One keyword, such as `minimum`, on its own, so that a failure can be put in plain words.
struct ValueConstraint {
  std::string keyword;
  Json argument;
  std::unique_ptr<const JsonSchema> schema;
};

struct SchemaNode {
  enum class Format { kNone, kInt32, kQuantity, kDateTime };

  unsigned types = kAnyType;
  Format format = Format::kNone;
  Json default_value;
  std::vector<ValueConstraint> constraints;

  std::map<std::string, const SchemaNode*, std::less<>> properties;
  const SchemaNode* other_properties = nullptr;
  bool closed = false;
  std::vector<std::string> required;

  const SchemaNode* items = nullptr;
  std::vector<std::string> list_keys;
  bool is_set = false;
};

// Compiles schemas, and owns the result.
class SchemaCompiler {
 public:
  // Finds a definition by name, or throws Failure.
  using Definitions = std::function<const Json&(const std::string& name)>;

  // Throws Failure if `schema` is malformed.
  SchemaNode* Compile(const Json& schema, const Definitions& definitions);

 private:
  void Fill(SchemaNode& node, const Json& schema, const Definitions& definitions);

  std::deque<SchemaNode> nodes_;
  std::map<std::string, SchemaNode*> named_;
};

}  // namespace jobgate
