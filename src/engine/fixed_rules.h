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
extern const RuleInfo kSkipsQueueRule;

// The rules above, which no policy can change.
RuleInfos FixedRules();

}  // namespace jobgate
