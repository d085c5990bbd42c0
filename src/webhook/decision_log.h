#pragma once

#include <string_view>

#include "webhook/admission.h"

namespace jobgate {

// Writes one line for a job that was refused, marked failed or audited, and for an error of jobgate's own: who, which
// job, which rules, which policy. It holds no value from the manifest. Any other answer writes nothing.
void LogDecision(std::string_view route, const Answer& answer, std::string_view policy_hash);

}  // namespace jobgate
