# expect: allow
# namespace: vision
# namespace-labels: tier=gold
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: h100-whole-nodes
spec:
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          nodeSelector: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
          containers:
            - name: pytorch
              image: registry.example.com/train:1.4
              resources:
                limits: {nvidia.com/gpu: 8, rdma/ib: 1, cpu: "96", memory: 1600Gi}
              volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
