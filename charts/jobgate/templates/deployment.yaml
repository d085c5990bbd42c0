{{- $name := include "jobgate.name" . }}
{{- $certManager := eq .Values.certificates.issuer "cert-manager" }}
{{- $port := .Values.port | default 8443 | int }}
{{- if and .Values.hostNetwork (eq $port 10250) }}
{{- fail "with hostNetwork, the port 10250 is the kubelet's; set port to one that is free on the nodes" }}
{{- end }}
{{- $security := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
{{- include "jobgate.override" (list $security .Values.podSecurityContext) }}
apiVersion: apps/v1
kind: Deployment
{{ include "jobgate.metadata" (list . "") }}
spec:
  replicas: {{ .Values.replicas }}
  # An old replica goes only once a new one has been ready for long enough that every API server knows of it.
  minReadySeconds: 5
  strategy:
    {{- if and .Values.hostNetwork (gt (int .Values.replicas) 1) }}
    # A node has the port once, so a new replica may need an old one's place.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 1}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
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
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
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
      securityContext: {{ toJson $security }}
      containers:
        - name: jobgate
          {{- with .Values.image }}
          {{- $repository := required "set image.repository to the registry that you pushed jobgate's image to, as in --set image.repository=registry.example.com/jobgate" .repository }}
          image: "{{ $repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}"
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
            - --listen=:{{ $port }}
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
            - {name: https, containerPort: {{ $port }}}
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
