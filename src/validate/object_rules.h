#pragma once

#include "validate/rule.h"

namespace jobgate {

// What the API server requires of any object's metadata.
RuleTable ObjectRules();

}  // namespace jobgate
