#pragma once

#include <string>
#include <string_view>

#include "job/kind/kind.h"
#include "kinds/batch/job_spec.h"

namespace jobgate {

// batch/v1 Job and CronJob.
const Kind& BatchJobKind();
const Kind& CronJobKind();

// These hold what the API server asks of a Job's spec, and serve any kind that has JobSpecs.
RuleTable BatchJobRules();
RuleTable BatchPolicyRules();

// These apply only to a Job that is an object of its own, and to a CronJob.
RuleTable JobObjectRules();
RuleTable CronJobRules();

const Lifecycle& BatchJobLifecycle();
const Lifecycle& CronJobLifecycle();

// Returns whether the two maps are the same but for the `free` keys, and reports the first difference.
bool CheckUnchangedExcept(const Field& now, const Field& before, std::initializer_list<std::string_view> free,
                          Findings& out);
void CheckManagedBy(const Field& field, Findings& out);
// Reports the name of `job` if the last pod of an Indexed Job that is called `job_name` could have no host name.
void CheckIndexedHostName(const Workload& job, std::string_view job_name, Findings& out);

// What Kubernetes makes of a CronJob's schedule.
struct ScheduleReading {
  std::string fault;  // It follows the schedule in a message, as in "has 6 fields", and is empty if that is valid.
  std::string fix;
  bool never_comes = false;  // It is accepted, but no such date exists.
};

// `text` has no time zone in it.
ScheduleReading ReadSchedule(std::string_view text);

}  // namespace jobgate
