# Well made, but its pods wait for as long as the namespace has no Secret "hub".
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: asr
  labels: {team: speech}
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/speech/asr:1.4.0
              command: [python, train.py]
              resources:
                limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
    Worker:
      replicas: 3
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/speech/asr:1.4.0
              command: [python, train.py]
              envFrom:
                - secretRef: {name: hub}
              resources:
                limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
