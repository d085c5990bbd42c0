#pragma once

#include <cstdint>
#include <string>

#include "validate/findings.h"
#include "validate/launch/startup.h"

namespace jobgate::launch {

RuleTable CommandRules();
RuleTable SizeRules();
RuleTable RendezvousRules();
RuleTable PeerRules();

// The job's pods, over all roles.
int64_t CountPods(const Workload& job);
// The pods of one run that are of this role.
int64_t PodsInGroup(const Role& role);

// `field`, unless it is in a runtime, which the job's author cannot change; then `otherwise`.
Node OwnField(const Node& field, const Node& otherwise);
// "--nnodes=4", for a message.
std::string Written(const Setting& setting);

struct NodeRange {
  int64_t least = 0;
  int64_t most = 0;
};
// Both are 0 if the launcher's count of nodes is not given, or not known.
NodeRange NodesOf(const Launcher& launcher);

}  // namespace jobgate::launch
