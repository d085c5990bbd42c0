apiVersion: batch/v1
kind: CronJob
metadata:
  name: nightly-eval
  labels: {team: language}
spec:
  schedule: 0 3 * * *
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: eval
              image: registry.example.com/language/eval:2.0.1
              resources:
                limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
