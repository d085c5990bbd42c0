apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: sweep
  labels: {team: speech}
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 10
      template:
        spec:
          containers:
            - name: jax
              image: registry.example.com/speech/sweep:1.4.0
              command: [python, sweep.py]
              resources:
                limits: {cpu: 64, memory: 512Gi, nvidia.com/gpu: 8}
              volumeMounts:
                - {name: shm, mountPath: /dev/shm}
          volumes:
            - {name: shm, emptyDir: {medium: Memory}}
