# expect: deny policy/mutable-tag policy/run-time
# namespace: team-vision
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: segment
spec:
  runPolicy: {activeDeadlineSeconds: 604800}
  tfReplicaSpecs:
    Worker:
      template:
        spec:
          containers:
            - {name: tensorflow, image: "registry.example.com/vision/segment:latest"}
