#pragma once

#include "engine/draft.h"

namespace jobgate {

// Mutate(), leaving the result in `draft` instead of making a patch.
Verdict MutateDraft(const Request& request, const Settings& settings, const Context& context, Draft& draft);

// Takes the mark and the hold off a job that has both. Returns whether it had.
bool Unmark(const Kind& kind, Draft& draft);

}  // namespace jobgate
