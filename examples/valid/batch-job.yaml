apiVersion: batch/v1
kind: Job
metadata:
  name: embed
  labels: {team: language}
spec:
  completionMode: Indexed
  parallelism: 4
  completions: 16
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: embed
          image: registry.example.com/language/embed:1.2.0
          resources:
            limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
