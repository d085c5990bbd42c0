#pragma once

#include "validate/rule.h"

namespace jobgate {

// Judges each role's pod as kube-apiserver 1.34 would, allowing for Role::added.
RuleList PodRules();

}  // namespace jobgate
