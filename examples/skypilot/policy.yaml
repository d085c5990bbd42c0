# A policy for SkyPilot tasks. Without `match`, the same limits would hold for every kind of job.
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata: {name: gpus}
spec:
  match: {kinds: [SkyTask]}
  limits:
    resources: {nvidia.com/gpu: 16}
  allowedAccelerators: [L4, T4, A100*]
  allowedRegistries: [registry.example.com]
  requiredLabels: [team]
  defaults:
    labels: {cost-center: research}
    autostopMinutes: 30
