# The API server stores this CronJob, and then refuses each of its Jobs: an Indexed Job's name may have no dot.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: eval-llama-3.1
  labels: {team: language}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      completionMode: Indexed
      completions: 4
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: eval
              image: registry.example.com/language/eval:2.0.1
              resources:
                limits: {nvidia.com/gpu: 1}
