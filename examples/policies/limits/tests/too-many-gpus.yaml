# expect: deny policy/gpus
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: pretrain
  labels: {team: language}
spec:
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      template: &pod
        spec:
          containers:
            - name: pytorch
              image: registry.example.com/language/pretrain:3.2
              resources:
                limits: {nvidia.com/gpu: 8}
              volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
    Worker:
      replicas: 9
      template: *pod
