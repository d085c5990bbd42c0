# The whole install: kubectl apply -k manifests/
# To change anything, start an overlay of your own from base/. docs/install.md shows one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
