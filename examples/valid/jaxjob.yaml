apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: weather
  labels: {team: science}
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 4
      template:
        spec:
          containers:
            - name: jax
              image: registry.example.com/science/weather:0.9.0
              command: [python, train.py]
              resources:
                limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
