#pragma once

#include "job/rule.h"

// Rules that the engine and the linter report themselves.
namespace jobgate {

// A policy can change this one like any rule.
extern const Rule kRepeatedKeyRule;

extern const Rule kSyntaxRule;
extern const Rule kNearMissRule;
extern const Rule kPlaceholderRule;
extern const Rule kIgnoreCommentRule;
extern const Rule kMarkedRule;
extern const Rule kScaleRule;
extern const Rule kClaimedExceptionRule;
extern const Rule kTooLargeRule;
extern const Rule kSkipsQueueRule;

// The rules above, which no policy can change.
RuleList FixedRules();

}  // namespace jobgate
