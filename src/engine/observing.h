#pragma once

#include "engine/draft.h"
#include "engine/scope.h"

// An observing server refuses and patches nothing, and reports what an enforcing one would do.
namespace jobgate {

// Makes an error, which has its action, into a warning that is audited.
void Observe(Finding& finding);

// Judges a new job with the defaults that it would get. It does not get them, so its author is told only of what is
// also true of the job as it was written. An error that comes of a default is audited in silence.
Verdict ObserveNew(const Scope& scope, const Draft& written);

}  // namespace jobgate
