#pragma once

#include <vector>

#include "engine/judge.h"

// An update may keep the faults that the object had, but add none and worsen none.
namespace jobgate {

// Turns into a warning each error of `now` that was in `earlier` too and has not grown. Each error of `earlier` excuses
// at most one of `now`. Both lists must be exhaustive.
void ForgiveOldErrors(const std::vector<Finding>& earlier, const Cell& old_object, std::vector<Finding>& now,
                      const Cell& object, Writer writer = Writer::kAuthor);

// Whether two judgements of one job, with and without what others add to it, have found the same thing.
bool IsSameFault(const Finding& one, const Finding& other);

// Keeps of `found` the errors that pass a limit on size further than any of `known` passes the same limit.
void KeepNewExcess(std::vector<Finding>& found, const std::vector<Finding>& known);

// Cuts an exhaustive verdict down to what a person would read: one error for a field, and kMaxFindings of each
// severity.
void ThinFindings(Verdict& verdict);

}  // namespace jobgate
