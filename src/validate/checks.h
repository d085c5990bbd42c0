#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "job/findings.h"
#include "kube/names.h"

// Small checks that many rules share. Each passes an absent field, and returns whether the field is fine.
namespace jobgate {

// An empty string counts as absent.
bool CheckOneOf(const Field& field, Words choices, Findings& out, Severity severity = Severity::kError);
// This one is for a field in which an empty string is a wrong value.
bool CheckOneOfIfWritten(const Field& field, Words choices, Findings& out);
// This one reports an absent field too.
bool RequireOneOf(const Field& field, Words choices, Findings& out);
bool CheckMaxItems(const Field& list, size_t most, Findings& out);
bool CheckAtLeast(const Field& field, int64_t minimum, Findings& out);
bool CheckBetween(const Field& field, int64_t minimum, int64_t maximum, Findings& out);

// Reports `field`, a missing one too, unless it holds a valid name. `what` is as in "the volume name".
bool CheckName(const Field& field, NameFormat format, std::string_view what, Findings& out);

// Reports the job's name if `child`, a name that the operator derives from it, is not valid. `what` is as in "the
// Service". Pass the longest child first: a name gets one error.
bool CheckChildName(const Workload& job, std::string_view child, NameFormat format, std::string_view what,
                    Findings& out);

// Checks the keys and values of `metadata.labels` or of a node selector.
void CheckLabels(const Field& labels, Findings& out);
void CheckAnnotations(const Field& annotations, Findings& out);

// Returns what a message calls the field: its key, or "key[2]" for a list item.
std::string FieldName(const Field& field);

// Compares as an operator does after decoding: absent, null, zero and empty are the same, and so are equal
// quantities under resources. Returns the first field of `now` that differs.
std::optional<Field> FindDifference(const Field& now, const Field& before);
// Reports the first such difference as a change that an update may not make.
bool CheckUnchanged(const Field& now, const Field& before, Findings& out);

// These give the fix for a command line that was written as one string: the line's words, or the line under `sh -c` if
// it needs a shell. Neither shows a line that is long or may hold a credential.
std::string FixForCommandLine(std::string_view line);
std::string FixForArguments(std::string_view line);

// These give the edit for a misspelt word. It is certain only for the same word in another case or with other
// separators, and for a listed plural. A near spelling may mean something else, as gpu does beside cpu, so it is only
// suggested.
std::optional<FieldEdit> RespellValue(std::string_view value, Words choices);
std::optional<FieldEdit> RespellKey(std::string_view key, Words choices);

// These rules check what the API server requires of any object's metadata.
RuleTable ObjectRules();

}  // namespace jobgate
