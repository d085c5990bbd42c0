# No pod is ever created: the container requests more memory than its limit.
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: weather-over-limit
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
                limits: {memory: 32Gi}
                requests: {memory: 64Gi}
