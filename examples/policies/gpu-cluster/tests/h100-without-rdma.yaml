# expect: deny custom/whole-h100-nodes
# namespace: vision
# namespace-labels: tier=gold
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: h100-without-rdma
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
                limits: {nvidia.com/gpu: 8}
              volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
