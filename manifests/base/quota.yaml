# Outside kube-system, GKE starts a pod of a system priority class only under a quota for that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: jobgate-critical-pods
  namespace: jobgate-system
spec:
  hard: {pods: "1k"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}
