#pragma once

#include <vector>

#include "job/kind/kind.h"

namespace jobgate {

// Kubernetes' own ways to run pods that are not jobs: Deployment, StatefulSet, DaemonSet, ReplicaSet,
// ReplicationController and Pod.
std::vector<const Kind*> WorkloadKinds();

namespace workloads {

// What the API server asks of any of them but a Pod.
RuleTable TemplateRules();

const Lifecycle& PodLifecycle();
const Lifecycle& ReplicaLifecycle();
const Lifecycle& DaemonLifecycle();

}  // namespace workloads
}  // namespace jobgate
