# expect: allow
apiVersion: sagemaker.amazonaws.com/v1
kind: HyperPodPyTorchJob
metadata:
  name: finetune
spec:
  nprocPerNode: "8"
  replicaSpecs:
    - name: pods
      replicas: 4
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/language/finetune:1.4
              resources:
                limits: {nvidia.com/gpu: 8}
