apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: jobgate
  namespace: jobgate-system
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: jobgate
  endpoints:
    - port: https
      scheme: https
      # Otherwise the pod's namespace would replace that of --metrics-namespaces.
      honorLabels: true
      tlsConfig:
        serverName: jobgate.$(JOBGATE_SCRAPED_NAMESPACE).svc
        ca:
          secret: {name: jobgate-tls, key: ca.crt}
