{{- $name := include "jobgate.name" . }}
{{- $certManager := eq .Values.certificates.issuer "cert-manager" }}
apiVersion: apps/v1
kind: Deployment
{{ include "jobgate.metadata" (list . "") }}
spec:
  replicas: {{ .Values.replicas }}
  # An old replica goes only once a new one has been ready for long enough that every API server knows of it.
  minReadySeconds: 5
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "jobgate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "jobgate.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      # The shutdown delay, the deadline of a last request, and the Lease's release.
      terminationGracePeriodSeconds: 30
      enableServiceLinks: false
      {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "jobgate.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: jobgate
          {{- with .Values.image }}
          image: "{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          args:
            - serve
            {{- if $certManager }}
            - --tls-cert=/etc/jobgate/tls/tls.crt
            - --tls-key=/etc/jobgate/tls/tls.key
            {{- else }}
            - --tls-secret={{ $name }}-tls
            {{- if ne $name "jobgate" }}
            - --webhook-configuration={{ $name }}
            {{- end }}
            {{- end }}
            - --in-cluster
            - --listen=:8443
            - --policy=/etc/jobgate/policy
            - --shutdown-delay=10s
            {{- if eq .Values.mode "observe" }}
            - --observe
            {{- end }}
            {{- with .Values.monitoring.namespaces }}
            - --metrics-namespaces={{ . }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env: {{ toJson . }}
          {{- end }}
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
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: policy, mountPath: /etc/jobgate/policy, readOnly: true}
            {{- if $certManager }}
            - {name: tls, mountPath: /etc/jobgate/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: policy
          configMap:
            name: {{ .Values.existingPolicyConfigMap | default (print $name "-policy") | quote }}
        {{- if $certManager }}
        - name: tls
          secret:
            secretName: {{ $name }}-tls
        {{- end }}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "jobgate.metadata" (list . "") }}
spec:
  maxUnavailable: {{ toJson .Values.podDisruptionBudget.maxUnavailable }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "jobgate.selector" . | nindent 6 }}
{{- end }}
{{- if hasPrefix "system-" .Values.priorityClassName }}
---
# Outside kube-system, GKE starts a pod of a system priority class only under a quota for that class.
apiVersion: v1
kind: ResourceQuota
{{ include "jobgate.metadata" (list . "-critical-pods") }}
spec:
  hard: {pods: "1k"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName }}]}
{{- end }}
