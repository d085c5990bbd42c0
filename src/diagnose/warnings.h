#pragma once

#include <optional>
#include <span>
#include <vector>

#include "diagnose/evidence/evidence.h"

// Which Events still tell the truth. An Event outlasts its trouble by an hour, and nothing marks it as over.
namespace jobgate::stuck {

// When the pod got its node, or else when it was created.
std::optional<Time> ScheduledAt(const JobPod& pod);
// When anything of the job last got further: a child or a pod was made, or a pod got a node, started or became ready.
Time LatestProgress(const Evidence& evidence);

// The Warnings about a pod that neither its progress nor much later Warnings have overtaken, oldest first.
std::vector<Field> StandingWarnings(const JobPod& pod);

// Of those that stand on the job, its children, its pods and their claims, the ones that none of `causes` explains.
// Those that may be a cause come first, and of them the latest.
std::vector<Warning> UnexplainedWarnings(const Evidence& evidence, std::span<const Cause> causes);

// "REASON: MESSAGE", fit to be part of ours.
std::string QuoteEvent(const Field& event);

}  // namespace jobgate::stuck
