# expect: deny pod/volume-mounts
apiVersion: sagemaker.amazonaws.com/v1
kind: HyperPodPyTorchJob
metadata:
  name: finetune
spec:
  replicaSpecs:
    - name: pods
      template:
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/language/finetune:1.4
              volumeMounts: [{name: data, mountPath: /data}]
