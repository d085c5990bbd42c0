#pragma once

#include <vector>

#include "engine/review.h"

// An update may keep the faults that the object had, but add none and worsen none.
namespace jobgate {

enum class Writer {
  kAuthor,
  kController,  // What it changes is not the author's doing, so it does not worsen a custom rule's old fault.
  kQueue,       // It writes to a job that stays suspended, and may restore counts that it cut for a partial admission.
};

// Turns into a warning each error of `now` that was in `earlier` too and has not grown. Each error of `earlier` excuses
// at most one of `now`. Both lists must be exhaustive.
void ForgiveOldErrors(const std::vector<Finding>& earlier, const Json& old_object, std::vector<Finding>& now,
                      const Json& object, Writer writer = Writer::kAuthor);

// Cuts an exhaustive verdict down to what a person would read: one error for a field, and kMaxFindings of each
// severity.
void ThinFindings(Verdict& verdict);

}  // namespace jobgate
