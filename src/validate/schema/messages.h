#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "document/field.h"
#include "document/field_edit.h"
#include "validate/schema/schema_node.h"

// Puts what failed a schema in plain words.
namespace jobgate {

struct Wording {
  std::string message;
  std::string fix;
  std::optional<FieldEdit> edit;
};

// `map` is the nearest one that holds the value. Its name, such as a variable's, may give away that the value is a
// secret.
Wording WordWrongType(const Field& value, const SchemaNode& schema, const Field& map);
Wording WordBadQuantity(const Field& value);
Wording WordFailedConstraint(const Field& value, const ValueConstraint& constraint);

// A map on the way from the root to the value being checked.
struct Enclosing {
  const SchemaNode* schema;
  Field field;
};

struct FieldGuess {
  std::string fix;
  std::optional<Path> meant;  // The field that was probably meant, if nothing is there.
  std::optional<FieldEdit> edit;
};

// Says what to do about the unknown `key` of the last of `maps`: it may be misspelt, or indented too little or too
// much.
FieldGuess GuessField(std::string_view key, std::span<const Enclosing> maps);

// Returns the right form for a field that people often invent in a map of this schema, such as `gpu` under `resources`.
// It is empty if `key` is none of those.
std::string HintForField(const SchemaNode& map, std::string_view key, const Field& value);

}  // namespace jobgate
