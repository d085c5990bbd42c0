#pragma once

#include "job/rule.h"

// Rules that the engine reports as it applies a policy, or a CRD's own rules.
namespace jobgate {

// A policy can change this one like any rule, but not the others.
extern const RuleInfo kCrdValidationRule;

extern const RuleInfo kTryAgainRule;
extern const RuleInfo kExpiringExceptionRule;
extern const RuleInfo kUncheckedRule;

}  // namespace jobgate
