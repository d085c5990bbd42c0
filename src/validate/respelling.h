#pragma once

#include <optional>
#include <string_view>

#include "document/field_edit.h"
#include "document/text.h"

// Edits for a misspelt word. A message may offer the closest choice, but a file is changed only if no other is near.
namespace jobgate {

std::optional<FieldEdit> RespellValue(std::string_view value, Words choices);
std::optional<FieldEdit> RespellKey(std::string_view key, Words choices);

}  // namespace jobgate
