# No pod is ever created: the container mounts a volume that the pod does not declare.
apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  name: ocr-no-volume
  labels: {team: vision}
spec:
  paddleReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: paddle
              image: registry.example.com/vision/ocr:2.6.0
              command: [python, -m, paddle.distributed.launch, train.py]
              volumeMounts:
                - {name: scans, mountPath: /data}
