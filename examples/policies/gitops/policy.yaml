# Pipelines, where nobody reads a refusal: a broken job is stored as failed. A rule of our own is on trial.
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata:
  name: pipelines
spec:
  match:
    namespaces: [pipelines]
  onInvalid: MarkFailed
  action: Warn
  rules:
    kubeflow/never-succeeds: error
  custom:
    - name: memory-limit
      target: container
      schema:
        required: [resources]
        properties:
          resources:
            required: [limits]
            properties:
              limits: {required: [memory]}
      message: the container has no memory limit
      fix: set resources.limits.memory
