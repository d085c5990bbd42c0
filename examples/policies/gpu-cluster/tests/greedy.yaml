# expect: deny custom/cpu-per-gpu custom/memory-per-gpu
# namespace: vision
# namespace-labels: tier=gold
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: greedy
spec:
  pytorchReplicaSpecs:
    Worker:
      replicas: 1
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/train:1.4
              resources:
                limits: {nvidia.com/gpu: 1, cpu: "64", memory: 1Ti}
