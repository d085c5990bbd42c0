apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: finetune
  labels: {team: speech}
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/speech/finetune:1.4.0
              command: [python, train.py]
              resources:
                limits: {cpu: 8, memory: 32GiB, nvidia.com/gpu: 1}
