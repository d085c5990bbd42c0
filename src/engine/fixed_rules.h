#pragma once

#include "job/rule.h"

// Rules that the engine and the linter report themselves.
namespace jobgate {

// A policy can change this one like any rule.
extern const RuleInfo kRepeatedKeyRule;

extern const RuleInfo kSyntaxRule;
extern const RuleInfo kNearMissRule;
extern const RuleInfo kPlaceholderRule;
extern const RuleInfo kIgnoreCommentRule;
extern const RuleInfo kMarkedRule;
extern const RuleInfo kScaleRule;
extern const RuleInfo kClaimedExceptionRule;
extern const RuleInfo kTooLargeRule;

// No policy can change the rules above, nor the queue systems' gate rules.
RuleInfos FixedRules();

// The engine reports these as it applies a policy, or a CRD's own rules. A policy can change only the first.
extern const RuleInfo kCrdValidationRule;
extern const RuleInfo kTryAgainRule;
extern const RuleInfo kExpiringExceptionRule;
extern const RuleInfo kUncheckedRule;

}  // namespace jobgate
