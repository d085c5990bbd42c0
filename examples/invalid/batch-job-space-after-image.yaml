# The API server stores this Job, and then refuses each of its pods for the space in the image.
apiVersion: batch/v1
kind: Job
metadata:
  name: embed-space-after-image
  labels: {team: language}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: embed
          image: "registry.example.com/language/embed:1.2.0 "
          resources:
            limits: {nvidia.com/gpu: 1}
