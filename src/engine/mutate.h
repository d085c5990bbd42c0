#pragma once

#include "engine/draft.h"
#include "engine/mark.h"
#include "engine/scope.h"

namespace jobgate {

// Mutate(), leaving the result in `draft` instead of making a patch.
Verdict MutateDraft(const Request& request, const Settings& settings, const Scope& scope, const Context& context,
                    Draft& draft);

inline constexpr std::string_view kRecreate = "delete the job and create it again";

// The warning on an update of a marked job. Both webhooks may give it; the API server shows it once.
Finding StaysMarked(const Mark& mark);

// Takes the mark and the hold off a job that has both. Returns that mark.
std::optional<Mark> Unmark(const Kind& kind, Draft& draft);

}  // namespace jobgate
