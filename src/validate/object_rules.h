#pragma once

#include "job/rule.h"

namespace jobgate {

// What the API server requires of any object's metadata.
RuleTable ObjectRules();

}  // namespace jobgate
