apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crds
  - namespace.yaml
  - quota.yaml
  - rbac.yaml
  - rbac-certificates.yaml
  - policy.yaml
  - deployment.yaml
  - service.yaml
  - webhooks.yaml
configurations:
  - references.yaml
labels:
  - pairs:
      app.kubernetes.io/name: jobgate
