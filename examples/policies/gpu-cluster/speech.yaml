# A team's own, stricter policy. Its default comes before the cluster's, so a job that sets no deadline gets 12 hours.
apiVersion: jobgate.dev/v1alpha1
kind: NamespacePolicy
metadata: {name: short-runs, namespace: speech}
spec:
  limits:
    runTime: 12h
    gpus: 8
  defaults: {activeDeadlineSeconds: 43200}
