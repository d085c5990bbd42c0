# A job that names no queue goes to the Kueue queue that is named after its namespace.
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata: {name: queues}
spec:
  match: {excludeNamespaces: [sandbox-*]}
  queueSystem: Kueue
  defaults:
    queue: ${namespace.name}
    activeDeadlineSeconds: 86400
