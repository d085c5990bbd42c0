# expect: allow
# namespace: vision
# namespace-labels: tier=gold
# as: alice
# groups: large-runs
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: large-by-group
spec:
  pytorchReplicaSpecs:
    Worker:
      replicas: 9
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/train:1.4
              resources:
                limits: {nvidia.com/gpu: 8}
              volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
