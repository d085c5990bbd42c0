apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: two-tower
  labels: {team: ranking}
spec:
  tfReplicaSpecs:
    Chief:
      template:
        spec:
          containers:
            - name: tensorflow
              image: registry.example.com/ranking/two-tower:2.3.1
              command: [python, train.py]
              resources:
                limits: {cpu: 4, memory: 16Gi}
    Worker:
      replicas: 4
      template:
        spec:
          containers:
            - name: tensorflow
              image: registry.example.com/ranking/two-tower:2.3.1
              command: [python, train.py]
              resources:
                limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
