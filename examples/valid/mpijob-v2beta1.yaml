apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: vocoder
  labels: {team: speech}
spec:
  mpiReplicaSpecs:
    Launcher:
      template:
        spec:
          containers:
            - name: launcher
              image: registry.example.com/speech/horovod:0.28.1
              command: [mpirun, -np, "2", python, train.py]
              resources:
                limits: {cpu: 1, memory: 2Gi}
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: worker
              image: registry.example.com/speech/horovod:0.28.1
              resources:
                limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
