# The success policy names a job that is not there, so every TrainJob's JobSet is refused.
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata:
  name: torch-unknown-target
  labels: {team: platform}
spec:
  mlPolicy:
    torch: {}
  template:
    spec:
      successPolicy: {operator: All, targetReplicatedJobs: [trainer]}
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
