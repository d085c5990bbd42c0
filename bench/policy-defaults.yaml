# Five ordinary defaults, and the checks of policy.yaml that every example can meet.
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata:
  name: defaults
spec:
  requiredLabels: [site]
  limits:
    resources: {nvidia.com/gpu: 512}
  defaults:
    env: {NCCL_DEBUG: WARN}
    labels: {site: north}
    sharedMemory: true
    activeDeadlineSeconds: 86400
    gpuPods:
      nodeSelector: {pool: gpu}
