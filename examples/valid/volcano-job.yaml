apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: detector
  labels: {team: vision}
spec:
  plugins:
    pytorch: []
  tasks:
    - name: master
      replicas: 1
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: trainer
              image: registry.example.com/vision/detector:5.2.0
              command: [python, train.py]
              resources:
                limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
    - name: worker
      replicas: 3
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: trainer
              image: registry.example.com/vision/detector:5.2.0
              command: [python, train.py]
              resources:
                limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
