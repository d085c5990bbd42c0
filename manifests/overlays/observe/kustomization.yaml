# For the first week: kubectl apply -k manifests/overlays/observe
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
components:
  - ../../components/observe
