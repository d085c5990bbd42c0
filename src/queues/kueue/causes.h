#pragma once

#include "diagnose/evidence/evidence.h"
#include "queues/kueue/route.h"

// The parts of Kueue's FindCause.
namespace jobgate::kueue {

using namespace stuck;

inline constexpr char kNoWorkload[] = "stuck/no-workload";
inline constexpr char kAdmissionCheck[] = "stuck/admission-check";
inline constexpr char kDeactivated[] = "stuck/deactivated";

inline Field ConditionOf(const Field& workload, std::string_view type) {
  return workload["status"]["conditions"].find("type", type);
}

inline bool WasEverTried(const Field& workload) {
  const Field condition = ConditionOf(workload, "QuotaReserved");
  return ConditionOf(workload, "Evicted") || (condition && condition["reason"].text() != "PendingEvaluation");
}

Cause MissingLocalQueue(const Evidence& evidence, std::string_view queue);

// For a job that has no quota. `workload` is nowhere if it may not be read.
Cause CauseWithoutQuota(const Evidence& evidence, std::string_view queue, const Field& workload);

// Returns what the objects show a job to wait for, given that it would be admitted if its queue and nodes were idle.
std::optional<Cause> FindWaitInObjects(const Evidence& evidence, const Route& route, std::string_view queue,
                                       const Field& workload);
// Kueue does not try a Workload that stands behind, or is just like, one that it has turned down. Says whether that
// can be why it has not tried this one.
bool IsSkippedInLine(const Evidence& evidence, const Route& route, const Field& workload);
// Says whether it is known that no other job holds the queue's quota, or any room on the nodes of its Topologies.
bool IsQueueIdle(const Route& route);
bool AreDomainsIdle(const Evidence& evidence, const Route& route);

// For a Workload that is not active.
Cause CauseOfDeactivation(const Evidence& evidence, const Field& workload);
// Returns why an eviction keeps the job from running, or nothing if it is just in the queue again.
std::optional<Cause> FindCauseInEviction(const Evidence& evidence, std::string_view queue, const Field& workload);
// Returns the likes of "Job/boss in vision" for the Evicted condition of a preempted Workload, or nothing.
std::string NameOfPreemptor(const Evidence& evidence, const Field& evicted);
// Returns the likes of "Kueue preempted the job for Job/boss", or nothing if it has not been evicted.
std::string WordEviction(const Evidence& evidence, const Field& workload);

}  // namespace jobgate::kueue
