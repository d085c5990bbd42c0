# expect: allow
# namespace: team-vision
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: segment
spec:
  tfReplicaSpecs:
    Worker:
      template:
        spec:
          containers:
            - {name: tensorflow, image: "registry.example.com/vision/segment:2.0"}
