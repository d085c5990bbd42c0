#pragma once

#include <string_view>
#include <vector>

#include "job/findings.h"
#include "job/kind/kind.h"
#include "job/plan/node_pools.h"

// The cluster/ rules: can this job ever run in the cluster that its Context shows? Pure.
namespace jobgate {

struct FitOptions {
  // No node will come but from known pools, so a job that fits none has an error and not a warning.
  bool fixed_nodes = false;
  std::vector<const fit::NodePool*> node_pools;  // Karpenter's are added to these.
  bool may_list_pods = false;     // The Context's list of a namespace's pods is whole, as the server's is not.
  QueueSystemList queue_systems;  // Only the queues of these are checked.
};

// An error means that the job cannot start until someone changes it or the cluster. A warning is about what may come a
// moment later, or is not certain. A busy cluster is no finding, and what is unknown is passed over.
//
// Finds nothing if the job runs on another cluster, or if its pods are not all known. If the Context has no cluster, it
// only warns of a gang queue that is too small.
std::vector<Finding> CheckFit(const Kind& kind, const Workload& job, const FitOptions& options = {});

RuleInfos ClusterRules();

// Works out now what the first review after a new list of `resource` would have to.
void PrepareFit(const Context& cluster, std::string_view resource);

}  // namespace jobgate
