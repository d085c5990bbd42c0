# Goes with ../../volcano-scale/crd-patch.json, which gives Volcano's jobs a scale subresource.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
