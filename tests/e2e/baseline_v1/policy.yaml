apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata: {name: research}
spec:
  limits: {resources: {nvidia.com/gpu: 1}}
  forbidHostPaths: true
  custom:
    - name: cpus
      target: role
      expression: role.resources.?cpu.orValue(quantity('0')).asApproximateFloat() <= 12 * role.gpus
      message: too many CPUs for its GPUs
      fix: ask for 12 or fewer for each
    - name: capabilities
      target: container
      expression: container.?securityContext.?capabilities.?add.orValue([]).all(c, c == 'CHOWN')
      message: it adds a capability
      fix: remove it
    - name: variables
      target: container
      schema: {properties: {env: {maxItems: 1}}}
      message: too many variables
      fix: use a ConfigMap
