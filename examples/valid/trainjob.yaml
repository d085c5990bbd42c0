apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: fine-tune
  labels: {team: language}
spec:
  runtimeRef:
    name: torch
  trainer:
    image: registry.example.com/language/fine-tune:1.8.0
    command: [torchrun, fine_tune.py]
    numNodes: 2
    resourcesPerNode:
      limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
