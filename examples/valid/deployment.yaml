apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat
spec:
  replicas: 2
  selector:
    matchLabels: {app: chat}
  template:
    metadata:
      labels: {app: chat}
    spec:
      containers:
        - name: server
          image: registry.example.com/language/server:1.0
          resources:
            limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
