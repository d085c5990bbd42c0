#pragma once

#include "base/file.h"
#include "engine/catalog.h"
#include "engine/review.h"
#include "policy/load.h"
#include "promises.h"
#include "webhook/admission.h"

namespace jobgate::fuzz {

inline bool IsTooLarge(const Answer& answer) { return answer.body.find("[gate/too-large]") != std::string::npos; }

// Enough policy that limits, defaults, failed marks, CEL, exceptions and a declared kind are all reached.
inline const Settings& PolicedSettings() {
  static constexpr const char* kPolicies = R"(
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
  custom:
    - name: model
      target: role
      expression: size(role.nodeValues) < 3 && (role.sharedMemory || job.gpus < 99)
      message: m
      fix: f
    - name: amounts
      target: container
      expression: container.resources.?cpu.orValue(quantity('1')).sign() > 0
      message: m
      fix: f
  exceptions:
    - {users: [lead], limits: {replicas: 64}, rules: [policy/label], reason: r, until: 2099-01-01}
---
apiVersion: jobgate.dev/v1alpha1
kind: NamespacePolicy
metadata: {name: team, namespace: default}
spec:
  limits: {runTime: 12h}
  defaults: {activeDeadlineSeconds: 3600, sharedMemory: true}
---
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata: {name: marks}
spec:
  match: {namespaces: ["mark-*"]}
  onInvalid: MarkFailed
)";
  static const PolicySet policies = ParsePolicies(
      {{"kind.yaml", ReadFile(JOBGATE_EXAMPLES "/policies/declared-kinds/ascendjob.yaml")}, {"fuzz.yaml", kPolicies}},
      BuiltInCatalog().vocabulary());
  static const Catalog catalog(BuiltInCatalog(), policies);
  static const Settings settings{.policies = &policies, .catalog = &catalog};
  return settings;
}

}  // namespace jobgate::fuzz
