#pragma once

#include <optional>
#include <string_view>

#include "base/text.h"
#include "document/field_edit.h"

// Edits for a misspelt word. A near spelling may mean something else, as gpu does beside cpu, so it is only ever a
// suggestion. A file is changed for the same word in another case or with other separators, and for a listed plural.
namespace jobgate {

std::optional<FieldEdit> RespellValue(std::string_view value, Words choices);
std::optional<FieldEdit> RespellKey(std::string_view key, Words choices);

}  // namespace jobgate
