# Well made, but its pod asks for 16 GPUs. On nodes that have 8, it can never start.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: pretrain
  labels: {team: speech}
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/speech/pretrain:1.4.0
              command: [python, train.py]
              resources:
                limits: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 16}
              volumeMounts:
                - {name: shm, mountPath: /dev/shm}
          volumes:
            - {name: shm, emptyDir: {medium: Memory}}
