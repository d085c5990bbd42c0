# The one short file: at most 64 GPUs a job, a team label and our registry, for every kind.
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata:
  name: research
spec:
  limits:
    gpus: 64
  requiredLabels: [team]
  allowedRegistries: [registry.example.com]
