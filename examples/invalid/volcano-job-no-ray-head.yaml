# The ray plugin needs a task named head; without one, no pod is ever built.
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: tuning-no-head
  labels: {team: vision}
spec:
  plugins:
    ray: []
  tasks:
    - name: worker
      replicas: 3
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: worker
              image: registry.example.com/vision/tuning:2.40.0
