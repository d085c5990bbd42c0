apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: resnet
  labels: {team: vision}
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/vision/resnet:2.5.1
              command: [torchrun, train.py]
              resources:
                limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
    Worker:
      replicas: 3
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/vision/resnet:2.5.1
              command: [torchrun, train.py]
              resources:
                limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
