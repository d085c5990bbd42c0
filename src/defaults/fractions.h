#pragma once

#include "document/edits.h"
#include "document/field.h"

namespace jobgate {

// Writes each quantity such as `cpu: 0.5` under `value` as a string, which is the only way that a CRD takes it.
// For a kind whose own mutator does that in passing, but only when it has a default to add: after ours, it has none.
void RespellFractions(const Field& value, Edits& edits);

}  // namespace jobgate
