apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainingRuntime
metadata:
  name: jax
  labels: {team: science}
spec:
  mlPolicy:
    jax: {}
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
                      image: registry.example.com/science/jax:0.9.0
                      resources:
                        limits: {cpu: 4, memory: 16Gi}
