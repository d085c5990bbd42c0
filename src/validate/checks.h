#pragma once

#include <cstdint>

#include "base/text.h"
#include "job/findings.h"

// Small checks that many rules share. Each passes an absent field, and returns whether the field is fine.
namespace jobgate {

// An empty string counts as absent.
bool CheckOneOf(const Field& field, Words choices, Findings& out, Severity severity = Severity::kError);
// For a field in which an empty string is a wrong value.
bool CheckOneOfIfWritten(const Field& field, Words choices, Findings& out);
// The one check here that reports an absent field too.
bool RequireOneOf(const Field& field, Words choices, Findings& out);
bool CheckMaxItems(const Field& list, size_t most, Findings& out);
bool CheckAtLeast(const Field& field, int64_t minimum, Findings& out);
bool CheckBetween(const Field& field, int64_t minimum, int64_t maximum, Findings& out);

// Keys and values of `metadata.labels` or a node selector.
void CheckLabels(const Field& labels, Findings& out);
void CheckAnnotations(const Field& annotations, Findings& out);

// The field's key, or "key[2]" for a list item: what a message calls it.
std::string FieldName(const Field& field);

// Equality as an operator sees it after decoding: absent, null, zero and empty are the same, and so are equal
// quantities under resources. Returns the first field of `now` that differs.
std::optional<Field> FindDifference(const Field& now, const Field& before);
// Reports the first such difference as a change that an update may not make.
bool CheckUnchanged(const Field& now, const Field& before, Findings& out);

}  // namespace jobgate
