#pragma once

#include "controller/job_pass.h"

// What the leader does to one job. Each is safe to repeat, and writes nothing to a job that is settled.
namespace jobgate {

// Whenever a job, its JobSet, its CRD or the policy changes. Returns whether the job has its mark's Event.
bool SettleJob(JobPass& pass);

// Stops a job that has run for its deadline, where a policy asks for that, and else asks for a look at that time.
void KeepDeadline(JobPass& pass);

// For a kind with a ScaleMirror whose CRD has our patch: carries out what was written to /scale, and otherwise keeps
// /scale true to the job. A count that cannot be carried out is put back, and gets an Event.
void SettleMirroredScale(JobPass& pass);

// For a job that was read live: marks it failed if it is invalid, its operator has done nothing, and a policy asks for
// that. Returns whether it did.
bool MarkSilentJob(JobPass& pass);

}  // namespace jobgate
