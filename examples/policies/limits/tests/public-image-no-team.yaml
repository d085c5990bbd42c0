# expect: deny policy/label policy/registry
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: sweep
spec:
  jaxReplicaSpecs:
    Worker:
      template:
        spec:
          containers:
            - {name: jax, image: "python:3.12"}
