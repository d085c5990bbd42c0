# What --tls-secret needs: one Secret, and jobgate's own two webhook configurations.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jobgate-certificates
  namespace: jobgate-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [jobgate-tls]
    verbs: [get, create, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: jobgate-certificates
  namespace: jobgate-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: jobgate-certificates}
subjects:
  - {kind: ServiceAccount, name: jobgate, namespace: jobgate-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobgate-certificates
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [jobgate]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jobgate-certificates
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jobgate-certificates}
subjects:
  - {kind: ServiceAccount, name: jobgate, namespace: jobgate-system}
