#pragma once

#include <cstdint>

#include "policy/job_model.h"
#include "policy/requirements.h"
#include "policy/rule_inputs.h"

// A policy's own rules: a JSON Schema or a CEL expression each.
namespace jobgate {

// Reports what is wrong with the entry to `faults`.
CustomRule ReadCustomRule(const Field& entry, Findings& faults);

Concern ConcernOf(const CustomRule& rule);

// What one policy's expressions may cost in one review. Each policy has its own, so that none can make another's fail.
inline constexpr int64_t kMaxPolicyCost = 2 * cel::kMaxExpressionCost;

// Why a rule could not be checked.
enum class Unknown : uint8_t { kNothing, kUser, kNamespace };

// What one policy's expressions may still cost in this review.
struct PolicyBudget {
  int64_t checks = kMaxPolicyCost;
  int64_t inputs = kMaxPolicyCost / 10;  // It is kept apart, so that finding inputs changes no verdict.
};

// Takes what its expressions cost off `budget`. With `inputs`, an expression's findings say what it read.
Unknown CheckCustomRule(const Policy& policy, const CustomRule& rule, JobModel& model, InputsReader* inputs,
                        PolicyBudget& budget, Findings& out);

// Whether the job's pods only stand in for those of a runtime that is unknown.
bool HasUnknownPods(const Workload& job);

// A TrainJob's pod mixes its own values with its runtime's, and a finding should point at the job's where that is the
// cause. This is field.origin(), except that resources count as the job's if it gives some of them.
Origin OwnOriginOf(const Field& field);

// `at` is where `target` fails `schema`. If that is a map or a list of the runtime's, and one value of the job's in it
// makes it fail, that value; else `at`.
Field FindOwnCause(const JsonSchema& schema, const Field& target, const Field& at);

}  // namespace jobgate
