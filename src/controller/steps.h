#pragma once

#include <string_view>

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

// Ends a job that has started. The failed status is the record that it was stopped; from that alone any later pass has
// the operator remove the job's pods. jobgate deletes none itself.

// Fails the job with `reason` (kDeadlineReason or kStuckReason) and the message kStoppedPrefix + `why`, frees its pods,
// and gives it the Event `Stopped`. Returns whether this call stopped it.
//
// Call pass.ReadLive() and decide on that job: the write is refused if the job has changed since. A job that has ended,
// is being deleted, is managed elsewhere or is of a kind that cannot be stopped is left alone, as is any under
// Settings::observe.
bool StopJob(JobPass& pass, std::string_view reason, std::string_view why);

// For a job that has ended: takes back what its PodGroup reserves in Volcano's queue, where its operator would not.
void ReleaseGang(JobPass& pass);

// For a job that was stopped: does what is left to do, if anything. Returns whether it is such a job.
bool FinishStopping(JobPass& pass);

}  // namespace jobgate
