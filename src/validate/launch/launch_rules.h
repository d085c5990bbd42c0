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

// The job's pods, over all roles.
int64_t CountPods(const Workload& job);
// The pods of one run that are of this role.
int64_t PodsInGroup(const Role& role);
// Counts that are wrong, or not known yet, are no measure for a launcher.
bool SizeIsKnown(const Workload& job, const Findings& out);
// Its groups are always separate runs, while those of a JobSet may make up one.
bool IsLeaderWorkerSet(const Workload& job);
// `address` may have a port.
bool IsLoopback(std::string_view address);

// `field`, unless it is in a runtime, which the job's author cannot change; then `otherwise`.
Field OwnField(const Field& field, const Field& otherwise);
// "--nnodes=4", for a message.
std::string Written(const Setting& setting);

struct NodeRange {
  int64_t least = 0;
  int64_t most = 0;
};
// Both are 0 if the launcher's count of nodes is not given, or not known.
NodeRange NodesOf(const Launcher& launcher);

}  // namespace launch
}  // namespace jobgate
