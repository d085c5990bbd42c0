#pragma once

#include "job/findings.h"

namespace jobgate {

// For a runtime alone.
RuleTable RuntimeRules();
// Faults of a runtime that stop its TrainJobs, so these are for both.
RuleTable RuntimePolicyRules();

RuleTable TrainJobRules();
RuleTable TrainJobInitializerRules();
RuleTable TrainJobFrameworkRules();
RuleTable TorchTuneRules();
RuleTable TrainJobPatchRules();

// An error, unless the job is for a Trainer that is known to be too old to mind.
Severity SeveritySince22(const Workload& job);

// A count of 1 or more, or one of the words that Trainer 2.0 and 2.1 take.
void CheckProcessesPerNode(const Field& field, Findings& out);

}  // namespace jobgate
