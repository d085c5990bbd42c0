# expect: deny policy/gpus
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
          resourceClaims: [{name: gpus, resourceClaimTemplateName: eight-gpus}]
          containers:
            - name: jax
              image: registry.example.com/sweep:1.0
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: eight-gpus}
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly: {deviceClassName: gpu.nvidia.com, count: 8}
