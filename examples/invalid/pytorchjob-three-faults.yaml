# Three faults that the CRD lets through: two masters, no such restart policy, a GPU request without a limit.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: resnet-three-faults
  labels: {team: vision}
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 2
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/vision/resnet:2.5.1
              command: [torchrun, train.py]
    Worker:
      replicas: 3
      restartPolicy: OnError
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/vision/resnet:2.5.1
              command: [torchrun, train.py]
              resources:
                requests: {nvidia.com/gpu: 1}
