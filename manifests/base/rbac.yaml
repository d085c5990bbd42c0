# Written by `jobgate manifests rbac`.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: jobgate
  namespace: jobgate-system
---
# To fill the cache that admission reads, and to say why a job is stuck.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobgate
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]
    verbs: [get, list, watch]
  - apiGroups: [tensorflow.org]
    resources: [tfjobs]
    verbs: [get, list, watch]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [get, list, watch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [get, list, watch]
  - apiGroups: [ray.io]
    resources: [rayjobs, rayclusters, rayservices]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [replicationcontrollers, pods]
    verbs: [get, list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaimtemplates, resourceclaims]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [queues]
    verbs: [list, watch]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainingruntimes, clustertrainingruntimes]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jobgate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jobgate}
subjects:
  - {kind: ServiceAccount, name: jobgate, namespace: jobgate-system}
---
# To tell whether a job can ever run here. Each resource may be left out.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobgate-cluster-checks
rules:
  - apiGroups: [""]
    resources:
      - namespaces
      - nodes
      - limitranges
      - resourcequotas
      - serviceaccounts
      - persistentvolumeclaims
      - persistentvolumes
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list, watch]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaimtemplates, resourceclaims, resourceslices, devicetaintrules]
    verbs: [list, watch]
  - apiGroups: [resource.nvidia.com]
    resources: [computedomains]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources:
      - localqueues
      - clusterqueues
      - topologies
      - workloadpriorityclasses
      - resourceflavors
      - cohorts
      - admissionchecks
    verbs: [list, watch]
  - apiGroups: [scheduling.run.ai]
    resources: [queues]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jobgate-cluster-checks
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jobgate-cluster-checks}
subjects:
  - {kind: ServiceAccount, name: jobgate, namespace: jobgate-system}
---
# To follow a job to its pods, and say why they do not run.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobgate-stuck-jobs
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [workloads]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [scheduling.run.ai]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [list, watch]
  - apiGroups: [ray.io]
    resources: [rayclusters]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jobgate-stuck-jobs
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jobgate-stuck-jobs}
subjects:
  - {kind: ServiceAccount, name: jobgate, namespace: jobgate-system}
---
# To mark a job failed, give it a state, and carry out its scale.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobgate-job-writer
rules:
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [get, patch]
  - apiGroups: [kubeflow.org]
    resources:
      - pytorchjobs
      - pytorchjobs/status
      - tfjobs
      - tfjobs/status
      - xgboostjobs
      - xgboostjobs/status
      - paddlejobs
      - paddlejobs/status
      - jaxjobs
      - jaxjobs/status
      - mpijobs
      - mpijobs/status
    verbs: [patch]
  - apiGroups: [tensorflow.org]
    resources: [tfjobs]
    verbs: [patch]
  - apiGroups: [batch.volcano.sh]
    resources: [jobs, jobs/status]
    verbs: [patch]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs, trainjobs/status]
    verbs: [patch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets, jobsets/status]
    verbs: [patch]
  - apiGroups: [ray.io]
    resources: [rayjobs, rayjobs/status, rayclusters, rayclusters/status, rayservices, rayservices/status]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs, jobs/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jobgate-job-writer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jobgate-job-writer}
subjects:
  - {kind: ServiceAccount, name: jobgate, namespace: jobgate-system}
---
# To put policy objects in force, and match them by a namespace's labels.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobgate-policies
rules:
  - apiGroups: [jobgate.dev]
    resources: [policies, namespacepolicies, jobkinds]
    verbs: [list, watch]
  - apiGroups: [jobgate.dev]
    resources: [policies/status, namespacepolicies/status, jobkinds/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jobgate-policies
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jobgate-policies}
subjects:
  - {kind: ServiceAccount, name: jobgate, namespace: jobgate-system}
---
# Whoever is a namespace's admin may write its NamespacePolicies, and whoever may view it may read them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobgate-namespace-policy-admin
  labels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}
rules:
  - apiGroups: [jobgate.dev]
    resources: [namespacepolicies]
    verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobgate-namespace-policy-viewer
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - apiGroups: [jobgate.dev]
    resources: [namespacepolicies]
    verbs: [get, list, watch]
---
# What `lint --cluster` and `audit` read to judge as the webhook does. A Policy's defaults may hold a variable's value, so
# it is bound to nobody, and only those who may view the whole cluster have it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jobgate-policy-reader
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - apiGroups: [jobgate.dev]
    resources: [policies, jobkinds]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: jobgate-lease
  namespace: jobgate-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [jobgate]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: jobgate-lease
  namespace: jobgate-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: jobgate-lease}
subjects:
  - {kind: ServiceAccount, name: jobgate, namespace: jobgate-system}
