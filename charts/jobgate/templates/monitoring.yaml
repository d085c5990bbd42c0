{{- $name := include "jobgate.name" . }}
{{- $labels := .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "jobgate.metadata" (list . "") }}
    {{- with $labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "jobgate.selector" . | nindent 6 }}
  endpoints:
    - port: https
      scheme: https
      honorLabels: true
      tlsConfig:
        serverName: {{ $name }}.{{ .Release.Namespace }}.svc
        ca:
          secret: {name: {{ $name }}-tls, key: ca.crt}
{{- end }}
{{- if .Values.monitoring.alerts }}
{{- $rule := include "jobgate.objectsOf" (list . "files/alerts.yaml") | replace "configuration jobgate" (print "configuration " $name) | fromJsonArray | first }}
{{- $_ := merge $rule.metadata.labels $labels }}
---
{{ toYaml $rule }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
{{ include "jobgate.metadata" (list . "-dashboard") }}
    {{- merge (dict "grafana_dashboard" "1") $labels | toYaml | nindent 4 }}
data:
  jobgate.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
