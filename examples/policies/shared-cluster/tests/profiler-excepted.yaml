# expect: allow
# groups: kernel-tuning
# at: 2027-06-30
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata:
  name: profile
spec:
  jaxReplicaSpecs:
    Worker:
      template:
        spec:
          containers:
            - name: jax
              image: registry.example.com/perf/profile:1.1
              securityContext: {privileged: true}
