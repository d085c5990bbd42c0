# Each key is one policy file. The name is fixed, not generated, so an edit is reloaded without a restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: jobgate-policy
  namespace: jobgate-system
data:
  policy.yaml: |
    # Only the built-in rules. docs/policy.md says what can go under spec.
    apiVersion: jobgate.dev/v1alpha1
    kind: Policy
    metadata:
      name: cluster
    spec: {}
