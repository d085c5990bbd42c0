# jobgate only warns, logs and counts: it fails open, refuses and patches nothing, and has no right to write to a job.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment, name: jobgate}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --observe}
  - target: {group: admissionregistration.k8s.io, name: jobgate}
    patch: |
      - {op: replace, path: /webhooks/0/failurePolicy, value: Ignore}
      - {op: replace, path: /webhooks/0/timeoutSeconds, value: 2}
  - target: {kind: ValidatingWebhookConfiguration, name: jobgate}
    patch: |
      - {op: test, path: /webhooks/2/name, value: policies.jobgate.dev}
      - {op: replace, path: /webhooks/2/timeoutSeconds, value: 2}
      - {op: test, path: /webhooks/5/name, value: claims.jobgate.dev}
      - {op: replace, path: /webhooks/5/timeoutSeconds, value: 2}
  # Emptied, not left out: an apply removes no object, so going back to observing would leave the right in place.
  - target: {kind: ClusterRoleBinding, name: jobgate-job-writer}
    patch: |
      - {op: replace, path: /subjects, value: []}
