#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "job/findings.h"

namespace jobgate {

enum class UnknownFields { kRefuse, kWarn, kIgnore };

struct SchemaOptions {
  UnknownFields unknown_fields = UnknownFields::kRefuse;
  // Whether a CRD enforces the schema. Without one, list keys may repeat, and only the operator's decoder objects.
  bool enforced_by_crd = true;
  // A CRD takes no `cpu: 0.5`, unless the operator's mutator has made it a string first.
  bool fractional_quantities = false;
};

struct SchemaNode;

// A structural schema, as in a CRD. Immutable, so threads may share it.
class Schema {
 public:
  // Returns a definition in a file of schemas/, which may refer to other files. It is compiled on first use, and kept.
  static const Schema& BuiltIn(std::string_view file, std::string_view definition);
  // Compiles a CRD's openAPIV3Schema, whose CEL rules are for CrdValidations. Throws Failure if it is malformed.
  static Schema FromCrd(const Json& open_api_schema);

  // Reports what does not fit, and marks those fields as broken.
  void Check(const Field& root, const SchemaOptions& options, Findings& out) const;

  // Returns the object as a decoder that ignores the case of keys reads it: `logdir` as `logDir`. It is null if that is
  // no different.
  std::shared_ptr<const Tree> FoldKeys(const Field& root) const;

  // Returns a JSON Schema of draft 7 that asks no more than Check does. It refers to what it adds to `definitions`, its
  // root among them under `name`.
  Json Export(const SchemaOptions& options, const std::string& name, Json& definitions) const;

  const SchemaNode& root() const { return *root_; }

 private:
  Schema(std::shared_ptr<const void> storage, const SchemaNode* root) : storage_(std::move(storage)), root_(root) {}

  std::shared_ptr<const void> storage_;
  const SchemaNode* root_;
};

RuleTable SchemaRules();

// Returns the text of a file in schemas/. It is empty if there is none.
std::string_view EmbeddedSchemaFile(std::string_view name);

}  // namespace jobgate
