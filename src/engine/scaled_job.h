#pragma once

#include <memory>

#include "engine/scope.h"

namespace jobgate {

// The job that a review of /scale is about, whole and as it is now. `scale` is the Scale before the change. It asks the
// API server if the cache lacks the job, has only a summary, or lags. Null if the job cannot be had.
std::shared_ptr<const Json> FindScaledJob(const Request& request, const Field& scale, const Context& context);

// A policy that could refuse a job for having more replicas; null if there is none.
const Policy* PolicyThatLimitsGrowth(const Scope& scope);

}  // namespace jobgate
