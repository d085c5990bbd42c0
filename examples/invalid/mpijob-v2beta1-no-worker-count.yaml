# A Worker count defaults to 0, which the operator rejects in an event; the job never gets a status.
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: vocoder-no-count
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
    Worker:
      template:
        spec:
          containers:
            - name: worker
              image: registry.example.com/speech/horovod:0.28.1
