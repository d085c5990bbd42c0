#pragma once

#include "engine/catalog.h"
#include "engine/review.h"
#include "policy/load.h"
#include "promises.h"
#include "webhook/admission.h"

namespace jobgate::fuzz {

// Enough policy that limits, defaults and failed marks are all reached.
inline const Settings& PolicedSettings() {
  static const PolicySet policies = ParsePolicies({{"fuzz.yaml", R"(
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata: {name: limits}
spec:
  limits: {replicas: 32, resources: {nvidia.com/gpu: 64, memory: 4Ti}}
  requiredLabels: [team]
  allowedRegistries: [registry.example.com]
  defaults:
    labels: {cost-center: research}
    queue: research
    ttlSecondsAfterFinished: 3600
    env: {NCCL_DEBUG: WARN}
    imagePullSecrets: [registry]
    gpuPods: {nodeSelector: {pool: gpu}}
  status: {trainJobConditions: true}
---
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata: {name: marks}
spec:
  match: {namespaces: ["mark-*"]}
  onInvalid: MarkFailed
)"}},
                                                  BuiltInCatalog().vocabulary());
  static const Settings settings{.policies = &policies};
  return settings;
}

}  // namespace jobgate::fuzz
