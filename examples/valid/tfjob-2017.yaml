apiVersion: tensorflow.org/v1alpha1
kind: TfJob
metadata:
  name: mnist
  labels: {team: vision}
spec:
  tensorboard:
    logDir: gs://example-logs/mnist
  replicaSpecs:
    - template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: tensorflow
              image: registry.example.com/vision/mnist:1.4.0
              command: [python, train.py]
              resources:
                limits: {cpu: 4, memory: 16Gi}
    - tfReplicaType: WORKER
      replicas: 2
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: tensorflow
              image: registry.example.com/vision/mnist:1.4.0
              command: [python, train.py]
              resources:
                limits: {cpu: 4, memory: 16Gi}
