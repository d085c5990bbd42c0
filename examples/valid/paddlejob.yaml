apiVersion: kubeflow.org/v1
kind: PaddleJob
metadata:
  name: ocr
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
              resources:
                limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
