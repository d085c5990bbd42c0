apiVersion: v1
kind: Service
metadata:
  name: jobgate
  namespace: jobgate-system
spec:
  selector:
    app.kubernetes.io/name: jobgate
  ports:
    - {name: https, port: 443, targetPort: https}
