#pragma once

#include <vector>

#include "engine/review.h"

// An update may keep the faults that the object had, but add none and worsen none.
namespace jobgate {

// Turns into a warning each error of `now` that was in `earlier` too and has not grown. Each error of `earlier` excuses
// at most one of `now`. Both lists must be exhaustive.
void ForgiveOldErrors(const std::vector<Finding>& earlier, const Json& old_object, std::vector<Finding>& now,
                      const Json& object);

// Cuts an exhaustive verdict down to what a person would read: one error for a field, and kMaxFindings of each
// severity.
void ThinFindings(Verdict& verdict);

}  // namespace jobgate
