apiVersion: apps/v1
kind: Deployment
metadata:
  name: jobgate
  namespace: jobgate-system
spec:
  replicas: 2
  # An old replica goes only once a new one has been ready for long enough that every API server knows of it.
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: jobgate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: jobgate
    spec:
      serviceAccountName: jobgate
      # A training job must not preempt the gate that admits its successors.
      priorityClassName: system-cluster-critical
      # The shutdown delay, the deadline of a last request, and the Lease's release.
      terminationGracePeriodSeconds: 30
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: jobgate
      # The image names its user. OpenShift picks another, and refuses a pod that names one.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: jobgate
          image: jobgate:0.1.0
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --tls-secret=jobgate-tls
            - --in-cluster
            - --listen=:8443
            - --policy=/etc/jobgate/policy
            - --shutdown-delay=10s
          ports:
            - {name: https, containerPort: 8443}
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # No CPU limit: throttling would hold up every job's admission.
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: policy, mountPath: /etc/jobgate/policy, readOnly: true}
      volumes:
        - name: policy
          configMap: {name: jobgate-policy}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: jobgate
  namespace: jobgate-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: jobgate
