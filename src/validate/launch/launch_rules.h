#pragma once

#include "job/rule.h"

namespace jobgate {

// Mistakes that leave a valid job's pods waiting for each other. They read only the model, allowing for Role::wiring.
RuleList LaunchRules();

}  // namespace jobgate
