# A cluster that many teams share: safe pods everywhere, and defaults and a time limit for the teams' namespaces.
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata:
  name: safe-pods
spec:
  forbidPrivileged: true
  forbidHostPaths: true
  forbidMutableTags: true
  exceptions:
    - groups: [kernel-tuning]
      rules: [policy/privileged]
      reason: They profile GPU kernels, which needs the performance counters.
      until: 2027-06-30
---
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata:
  name: teams
spec:
  match:
    namespaces: [team-*]
  limits:
    runTime: 72h
    podGpus: 8
  queueSystem: Kueue
  allowedQueues: [shared, preemptible]
  defaults:
    queue: shared
    activeDeadlineSeconds: 86400
    ttlSecondsAfterFinished: 604800
    env: {NCCL_DEBUG: WARN}
    imagePullSecrets: [registry-credentials]
    sharedMemory: true
    gpuPods:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
