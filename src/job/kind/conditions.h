#pragma once

#include <string_view>

#include "base/time.h"
#include "document/edits.h"
#include "document/field.h"
#include "job/state.h"

// For kinds whose status is a list of standard conditions.
namespace jobgate {

struct Condition {
  std::string_view type;
  bool status = true;
  std::string_view reason;
  std::string_view message;
};

// The condition of that type in `status.conditions` if it is True; else a missing Field.
Field TrueCondition(const Field& root, std::string_view type);

// `state`, with the condition's reason (or else its type) and message.
JobState StateFromCondition(State state, const Field& condition);

// Whether there is a condition other than jobgate's mark.
bool HasOperatorCondition(const Field& root);

// As it is written over `stored`, which may be missing: lastTransitionTime moves only if `status` does.
Json ConditionJson(const Condition& condition, const Field& stored, Time now);
// Puts the condition last, where the State column looks.
void SetLastCondition(const Condition& condition, Time now, Edits& edits);

}  // namespace jobgate
