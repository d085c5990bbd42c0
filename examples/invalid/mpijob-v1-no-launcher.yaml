# Without a Launcher the operator records an event, retries for ever and writes no status.
apiVersion: kubeflow.org/v1
kind: MPIJob
metadata:
  name: acoustic-no-launcher
  labels: {team: speech}
spec:
  mpiReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: worker
              image: registry.example.com/speech/horovod:0.28.1
