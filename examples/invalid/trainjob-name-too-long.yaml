# The name is legal, but its pods' names would be over 63 characters, so the status stays empty.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata:
  name: fine-tune-support-assistant-on-last-quarters-tickets-rerun
  labels: {team: language}
spec:
  runtimeRef:
    name: torch
  trainer:
    image: registry.example.com/language/fine-tune:1.8.0
    command: [torchrun, fine_tune.py]
    numNodes: 2
