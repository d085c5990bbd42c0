# A container's name cannot hold an underscore, so no TrainJob on this runtime gets a pod.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: torch-with-exporter
  labels: {team: science}
spec:
  mlPolicy:
    torch: {}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata:
              labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}
            spec:
              template:
                spec:
                  containers:
                    - name: node
                      image: registry.example.com/platform/torch:2.5.1
                    - name: gpu_exporter
                      image: registry.example.com/platform/gpu-exporter:3.3.0
