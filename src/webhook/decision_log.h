#pragma once

#include <string_view>

#include "webhook/admission.h"

namespace jobgate {

// Writes one line for a job that was refused, marked failed or audited: who, which job, which rules, which policy, and
// no value from the manifest. For a review that an exception ended, the line has the exception's text and the request's
// uid. Any other answer writes nothing.
void LogDecision(std::string_view route, const Answer& answer, std::string_view policy_hash);

}  // namespace jobgate
