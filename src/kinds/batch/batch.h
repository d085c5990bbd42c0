#pragma once

#include "job/kind/kind.h"
#include "kinds/batch/job_spec.h"

namespace jobgate {

// batch/v1 Job and CronJob.
const Kind& BatchJobKind();
const Kind& CronJobKind();

// What the API server asks of a Job's spec, for any kind that has JobSpecs.
RuleTable BatchJobRules();
RuleTable BatchPolicyRules();

// For a Job and a CronJob themselves.
RuleTable JobObjectRules();
RuleTable CronJobRules();

const Lifecycle& BatchJobLifecycle();
const Lifecycle& CronJobLifecycle();

void CheckManagedBy(const Field& field, Findings& out);
// Reports the name of `job` if the last pod of an Indexed Job that is called `job_name` could have no host name.
void CheckIndexedHostName(const Workload& job, std::string_view job_name, Findings& out);

}  // namespace jobgate
