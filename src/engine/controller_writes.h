#pragma once

#include <string_view>
#include <vector>

#include "engine/draft.h"
#include "engine/scope.h"

// The programs that write to a job after it has been admitted. They are known by their authenticated user.
namespace jobgate {

// Returns the controller of each queue system and then of each kind, once.
std::vector<const ControllerInfo*> KnownControllers(const Catalog& catalog);

// Returns the users of all those controllers, each once.
std::vector<std::string_view> ControllerUsers(const Settings& settings);

// Judge::Full, for a request that may be a controller's. If it is, the job's author is not blamed for what controllers
// add to a pod: selectors, affinity, tolerations, scheduling gates, labels, annotations and containers of their own.
// A policy's limits, and its lists of what is allowed, hold all the same.
Verdict JudgeWrite(const Request& request, const Settings& settings, const Scope& scope, const Draft& now,
                   const Draft* stored);

}  // namespace jobgate
