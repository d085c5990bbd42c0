apiVersion: v1
kind: Service
{{ include "jobgate.metadata" (list . "") }}
spec:
  selector:
    {{- include "jobgate.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
{{- with .Values.networkPolicy }}
{{- if .enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "jobgate.metadata" (list $ "") }}
spec:
  podSelector:
    matchLabels:
      {{- include "jobgate.selector" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: https}]
      {{- with .from }}
      from: {{ toJson . }}
      {{- end }}
  egress:
    - ports:
        {{- range .apiServerPorts }}
        - port: {{ . }}
        {{- end }}
      {{- with .to }}
      to: {{ toJson . }}
      {{- end }}
    # Some clusters give pods the API server's address as a name.
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
{{- end }}
{{- end }}
