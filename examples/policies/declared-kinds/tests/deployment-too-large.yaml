# expect: deny policy/gpus
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat
spec:
  replicas: 5
  selector:
    matchLabels: {app: chat}
  template:
    metadata:
      labels: {app: chat}
    spec:
      containers:
        - name: server
          image: registry.example.com/language/serve:0.9.2
          resources:
            limits: {nvidia.com/gpu: 8}
