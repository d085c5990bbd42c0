#pragma once

#include <vector>

#include "engine/review.h"

// What is to be said of a stored job. Pure, and shared by the controller and `jobgate status`.
namespace jobgate {

// Total: any object of any kind has a state and a one-word reason.
JobState StateOf(const Kind& kind, const Workload& job);

// The operator has written no status, and the job is neither marked, started, finished nor being deleted. Once such a
// job is old enough, it is stuck.
bool AwaitsOperator(const Kind& kind, const Workload& job);

// What would be said if the job were created today as its author wrote it.
Verdict JudgeStored(const Kind& kind, const Workload& job, const Settings& settings);

// Who created a stored job is not known, so it may have been anyone for whom a rule was lifted.
bool LiftedForSomeone(const std::vector<const Policy*>& policies, const Workload& job, std::string_view rule);

// The findings for which a stuck job may be marked failed, if it has no pod. Empty unless a policy asks for that.
std::vector<Finding> GroundsToMark(const Kind& kind, const Workload& job, const Settings& settings);

}  // namespace jobgate
