#pragma once

#include <string_view>

#include "base/time.h"
#include "document/edits.h"
#include "document/field.h"
#include "job/state.h"

// These helpers serve the kinds whose status is a list of standard conditions.
namespace jobgate {

struct Condition {
  std::string_view type;
  bool status = true;
  std::string_view reason;
  std::string_view message;
};

// Returns the condition of that type in `status.conditions` if it is True, and else a missing Field.
Field TrueCondition(const Field& root, std::string_view type);

// Returns `state` with the condition's message and reason. The type stands in for a reason that is not one word.
JobState StateFromCondition(State state, const Field& condition);

// Whether there is a condition other than jobgate's mark.
bool HasOperatorCondition(const Field& root);

// Returns the condition to write over `stored`, which may be missing. lastTransitionTime moves only if `status` does.
Json ConditionJson(const Condition& condition, const Field& stored, Time now);
// Puts the condition last, where the State column looks.
void SetLastCondition(const Condition& condition, Time now, Edits& edits);

}  // namespace jobgate
