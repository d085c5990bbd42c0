# Whoever may edit a namespace may scale its Volcano jobs. A HorizontalPodAutoscaler may already scale anything.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobgate-volcano-scale
  labels:
    app.kubernetes.io/name: jobgate
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs/scale]
    verbs: [get, patch, update]
