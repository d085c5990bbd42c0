#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "job/findings.h"
#include "job/rule.h"
#include "validate/launch/startup.h"

namespace jobgate {

// Mistakes that leave a valid job's pods waiting for each other. They read only the model, allowing for Role::wiring.
RuleList LaunchRules();

namespace launch {

RuleTable CommandRules();
RuleTable SizeRules();
RuleTable RendezvousRules();
RuleTable PeerRules();

// Counts the job's pods, over all roles.
int64_t CountPods(const Workload& job);
// Counts the pods of one run that are of this role.
int64_t PodsInGroup(const Role& role);
// Says whether each role's count is valid and known, since only then can a launcher's sizes be compared with it.
bool SizeIsKnown(const Workload& job, const Findings& out);
// The groups of a LeaderWorkerSet are always separate runs, while those of a JobSet may make up one.
bool IsLeaderWorkerSet(const Workload& job);
// `address` may have a port.
bool IsLoopback(std::string_view address);

// Returns `field`, or `otherwise` if `field` is in a runtime, which the job's author cannot change.
Field OwnField(const Field& field, const Field& otherwise);
// Returns the likes of "--nnodes=4", for a message.
std::string Written(const Setting& setting);

struct NodeRange {
  int64_t least = 0;
  int64_t most = 0;
};
// Both are 0 if the launcher's count of nodes is not given, or not known.
NodeRange NodesOf(const Launcher& launcher);

}  // namespace launch
}  // namespace jobgate
