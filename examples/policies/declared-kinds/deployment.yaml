# Deployments that hold accelerators, such as notebooks and model servers. The others never wait for jobgate.
apiVersion: jobgate.dev/v1alpha1
kind: JobKind
metadata:
  name: deployment
spec:
  group: apps
  versions: [v1]
  kind: Deployment
  resource: deployments
  select: Accelerators
  roles:
    - {replicas: spec.replicas, template: spec.template}
  scale: spec.replicas
