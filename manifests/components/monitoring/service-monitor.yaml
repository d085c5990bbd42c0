apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: jobgate
  namespace: jobgate-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: jobgate
  endpoints:
    - port: https
      scheme: https
      tlsConfig:
        serverName: jobgate.jobgate-system.svc
        ca:
          secret: {name: jobgate-tls, key: ca.crt}
