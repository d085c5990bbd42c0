# expect: allow
# namespace: speech
# namespace-labels: tier=gold
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: speech-sets-nothing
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
                limits: {nvidia.com/gpu: 8}
