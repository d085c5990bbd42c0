{{- if eq .Values.certificates.issuer "cert-manager" }}
{{- $name := include "jobgate.name" . }}
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "jobgate.metadata" (list . "-self-signed") }}
spec:
  selfSigned: {}
---
# A CA of its own, which keeps its key, so that renewing the serving certificate never changes caBundle.
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "jobgate.metadata" (list . "-ca") }}
spec:
  isCA: true
  commonName: jobgate CA
  secretName: {{ $name }}-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "jobgate.metadata" (list . "-ca") }}
spec:
  ca: {secretName: {{ $name }}-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "jobgate.metadata" (list . "") }}
spec:
  secretName: {{ $name }}-tls
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef: {name: {{ $name }}-ca}
{{- end }}
