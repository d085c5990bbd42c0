# expect: warn custom/memory-limit
# namespace: pipelines
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: nightly
spec:
  jaxReplicaSpecs:
    Worker:
      template:
        spec:
          containers:
            - {name: jax, image: "registry.example.com/ml/nightly:5"}
