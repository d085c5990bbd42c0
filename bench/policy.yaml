# With the built-in rules, this asks of jobgate all that checks.rego asks of its peers.
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata:
  name: benchmark
spec:
  requiredLabels: [team]
  allowedRegistries: [registry.example.com]
  limits:
    resources: {nvidia.com/gpu: 64}
