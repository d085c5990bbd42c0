#pragma once

#include <string>
#include <string_view>

#include "document/field.h"
#include "validate/schema/schema_node.h"

namespace jobgate {

// The right form for a field that people often invent in a map of this schema, such as `gpu` under `resources`. Empty
// if `key` is none of those.
std::string HintForField(const SchemaNode& map, std::string_view key, const Field& value);

}  // namespace jobgate
