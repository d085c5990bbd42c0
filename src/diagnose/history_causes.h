#pragma once

#include <optional>
#include <string>

#include "diagnose/evidence/evidence.h"

// What has happened to a job, where its pods as they are do not show it.
namespace jobgate::stuck {

// Says whether an operator writes this Event when it starts a job's pods afresh.
bool TellsOfRestart(const Field& event);

// How often the job's status says that it was started afresh.
int64_t RestartsInStatus(const Evidence& evidence);

// For a job whose pods are replaced over and over, and that has yet to get further than before.
std::optional<Cause> RestartLoopCause(const Evidence& evidence);

// The preemption or eviction of a pod that is gone, if the job has not been started afresh since, and no pod failed
// before it.
std::optional<Cause> GonePodCause(const Evidence& evidence);

// For a failed job: what its children and its gone pods say of the end, if that says more than `told`.
std::optional<Cause> EarlierCauseOfEnd(const Evidence& evidence, const Cause& told);

// For a job that lacks pods: a failed one, and whether its operator can still be expected to do something about it.
std::optional<Cause> UnreplacedPodCause(const Evidence& evidence);

// What last kept pods that are gone from running, to be added to a message; empty if nothing is known to have.
std::string PastTrouble(const Evidence& evidence);

}  // namespace jobgate::stuck
