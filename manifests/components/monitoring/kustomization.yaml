# Scraping and example alerts for the Prometheus Operator, and a dashboard for Grafana's sidecar.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - service-monitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: jobgate-dashboard
    namespace: jobgate-system
    files: [jobgate.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
# Kustomize calls `vars` deprecated, but nothing else follows an overlay's `namespace:` into part of a string.
vars:
  - name: JOBGATE_SCRAPED_NAMESPACE
    objref: {apiVersion: v1, kind: Service, name: jobgate, namespace: jobgate-system}
    fieldref: {fieldPath: metadata.namespace}
configurations:
  - references.yaml
