# The nine checks of checks.rego, in CEL. The built-in rules run as well.
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata:
  name: benchmark
spec:
  custom:
    - name: name
      expression: object.metadata.name.matches('^[a-z]([a-z0-9-]*[a-z0-9])?$')
      message: invalid name
      fix: use lower-case letters, digits and dashes
    - name: team
      expression: object.metadata.?labels.?team.hasValue()
      message: no team label
      fix: add it
    - name: roles
      target: role
      expression: role.name in ['Master', 'Worker']
      message: unknown role
      fix: use Master or Worker
    - name: one-master
      target: role
      expression: role.name != 'Master' || role.replicas == 1
      message: the Master must be alone
      fix: set its replicas to 1
    - name: container
      target: pod
      expression: pod.spec.containers.exists(c, c.name == 'pytorch')
      message: no pytorch container
      fix: name one pytorch
    - name: registry
      target: container
      expression: container.image.startsWith('registry.example.com/')
      message: foreign image
      fix: use registry.example.com
    - name: requests
      target: container
      expression: >-
        container.resources.requests.all(r, !(r in container.resources.limits)
        || !container.resources.requests[r].isGreaterThan(container.resources.limits[r]))
      message: a request is above its limit
      fix: lower it
    - name: volumes
      target: pod
      expression: >-
        pod.spec.containers.all(c, c.?volumeMounts.orValue([]).all(m, pod.spec.volumes.exists(v, v.name == m.name)))
      message: a mount has no volume
      fix: declare it
    - name: gpus
      expression: job.gpus <= 64
      message: too many GPUs
      fix: use 64 or fewer
