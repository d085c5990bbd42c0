# Caps by a namespace's label: gold namespaces get 256 GPUs in a job, and all others 16.
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata: {name: gold}
spec:
  match:
    namespaceSelector: {matchLabels: {tier: gold}}
  limits:
    gpus: 256
---
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata: {name: standard}
spec:
  match:
    namespaceSelector:
      matchExpressions: [{key: tier, operator: NotIn, values: [gold]}]
  limits:
    gpus: 16
  messages: {policy/gpus: "to ask for more, see https://wiki.example.com/gpu-tiers"}
