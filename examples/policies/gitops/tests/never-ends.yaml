# expect: mark-failed kubeflow/never-succeeds
# namespace: pipelines
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: nightly
spec:
  jaxReplicaSpecs:
    Worker:
      restartPolicy: Always
      template:
        spec:
          containers:
            - name: jax
              image: registry.example.com/ml/nightly:5
              resources:
                limits: {memory: 16Gi}
