# expect: deny policy/gpus
# namespace: vision
# namespace-labels: tier=silver
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: standard-tier
spec:
  pytorchReplicaSpecs:
    Worker:
      replicas: 3
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/train:1.4
              resources:
                limits: {nvidia.com/gpu: 8}
              volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
