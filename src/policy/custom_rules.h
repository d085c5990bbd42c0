#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "policy/job_model.h"
#include "policy/requirements.h"

// A policy's own rules: a JSON Schema or a CEL expression each.
namespace jobgate {

// Reports what is wrong with the entry to `faults`.
CustomRule ReadCustomRule(const Node& entry, Findings& faults);

Concern ConcernOf(const CustomRule& rule);

// What one policy's expressions may cost in one review. Each policy has its own, so that none can make another's fail.
inline constexpr int64_t kMaxPolicyCost = 2 * cel::kMaxExpressionCost;

// Why a rule could not be checked.
enum class Unknown : uint8_t { kNothing, kUser, kNamespace };

// Takes what its expressions cost off `budget`.
Unknown CheckCustomRule(const Policy& policy, const CustomRule& rule, JobModel& model, int64_t& budget, Findings& out);

}  // namespace jobgate
