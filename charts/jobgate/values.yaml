# enforce: refuse and patch jobs, and block them while jobgate is down.
# observe: only warn, log and count. The webhooks fail open, and jobgate has no right to write to a job.
mode: enforce

image:
  repository: ""  # Required: where you pushed the image, such as registry.example.com/jobgate.
  tag: ""  # The chart's appVersion, if empty.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []  # Names of Secrets.

# The spec of each Policy, by its name. docs/policy.md says what can go in one. `cluster: null` removes the default.
policies:
  cluster: {}
# A ConfigMap of policy files that you keep yourself. `policies` is then not used.
existingPolicyConfigMap: ""

# Which built-in kinds are judged, by resource, such as pytorchjobs.kubeflow.org. An empty `include` means all of them.
kinds:
  include: []
  exclude: []
  # Job.batch or CronJob, if a Policy object or a policy in existingPolicyConfigMap has it in match.kinds. The API server
  # then sends every such object, and not only those that ask for accelerators. For `policies`, the chart sees to this.
  selectAll: []
# The spec of each JobKind, by its name.
declaredKinds: {}
# The same, for a JobKind that is an object in the cluster or is in existingPolicyConfigMap. It gets only its webhook rules.
kindsDeclaredElsewhere: {}

workloads:
  # For Pods, Deployments and the like that ask for accelerators. Fail refuses those while jobgate is down.
  failurePolicy: Ignore
  # For `kubectl scale` and autoscalers. A scale does not show its pods, so with Fail nothing scales up while jobgate is
  # down, not even a web server.
  scaleFailurePolicy: Ignore

# Lets jobgate read nodes, quotas and queues, and so tell whether a job can ever run here.
clusterChecks: true

# Lets the `edit` and `admin` roles scale Volcano jobs. It goes with the CRD patch in docs/volcano.md.
volcanoScale: false

# Jobs in these namespaces are not judged.
exemptNamespaces: [kube-system]
# Turn this off if training jobs run in the release's namespace too.
exemptOwnNamespace: true

webhooks:
  # For both webhook configurations. They add to `admissions.enforcer/disabled: "true"`, which AKS needs. Null removes one.
  annotations: {}

# The port that the pods listen on. A private GKE cluster's control plane reaches 10250 without a firewall rule.
port: 8443
# For a control plane that cannot reach the pods' network, as on EKS with an overlay. `port` must be free on the nodes.
hostNetwork: false

certificates:
  # jobgate: it makes and renews its own. cert-manager: that must be installed already.
  issuer: jobgate

# jobgate's own CustomResourceDefinitions. An uninstall leaves them, and the policies that are stored in them.
crds: true

# These need the Prometheus Operator's CRDs, except for the dashboard.
monitoring:
  serviceMonitor: false
  alerts: false
  dashboard: false  # A ConfigMap that Grafana's sidecar loads.
  labels: {}  # For the three above, such as the one that your Prometheus selects by.
  namespaces: 0  # Label reviews, refusals, stuck jobs and idle GPUs by namespace, for this many namespaces at most.

replicas: 2
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

networkPolicy:
  enabled: false
  # Peers that may connect: the API servers, Prometheus and SkyPilot. If empty, anyone may.
  from: []
  # The API servers' addresses, as peers. If empty, any address on these ports.
  to: []
  apiServerPorts: [443, 6443]

# A training job must not preempt the gate that admits its successors.
priorityClassName: system-cluster-critical
# No CPU limit: throttling would hold up every job's admission.
resources:
  requests: {cpu: 100m, memory: 64Mi}
  limits: {memory: 1Gi}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Adds to `runAsNonRoot: true` and the runtime's seccomp profile. Null removes a field. With no runAsUser, the pods run as
# the image's user, or as the one that OpenShift picks.
podSecurityContext: {}
podLabels: {}
podAnnotations: {}
extraArgs: []  # More flags for `jobgate serve`.
extraEnv: []
