#pragma once

#include "job/rule.h"

// Rules that the engine reports as it applies a policy, or a CRD's own rules.
namespace jobgate {

// A policy can change this one like any rule, but not the others.
extern const Rule kCrdValidationRule;

extern const Rule kTryAgainRule;
extern const Rule kExpiringExceptionRule;
extern const Rule kUncheckedRule;

}  // namespace jobgate
