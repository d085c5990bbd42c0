#pragma once

#include "document/field.h"

namespace jobgate {

// Even an empty role takes kilobytes to model, so kMaxValues alone would not bound a review's memory.
inline constexpr size_t kMaxRoles = 30'000;

// Whether a list or map where some kind keeps its roles or tasks is longer than that. Ask before reading the object.
bool HasTooManyRoles(const Field& object);

}  // namespace jobgate
