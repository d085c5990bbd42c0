{{- /* No caBundle is set here. jobgate or cert-manager fills it in, and so an upgrade leaves it alone. */}}
{{- $exempt := .Values.exemptNamespaces }}
{{- if .Values.exemptOwnNamespace }}{{ $exempt = prepend $exempt .Release.Namespace | uniq }}{{ end }}
{{- $declared := list }}
{{- range .Values.declaredKinds }}
  {{- $rule := dict "apiGroups" (list .group) "apiVersions" .versions "resources" (list .resource) }}
  {{- $declared = append $declared (set $rule "operations" (list "CREATE" "UPDATE")) }}
{{- end }}

{{- range $configuration := include "jobgate.objectsOf" (list . "files/webhooks.yaml") | fromJsonArray }}
  {{- $webhooks := list }}
  {{- range $webhook := $configuration.webhooks }}
    {{- $rules := include "jobgate.chosenRules" (list $ $webhook.rules) | fromJsonArray }}
    {{- if has $webhook.name (list "validate.jobgate.dev" "mutate.jobgate.dev") }}{{ $rules = concat $rules $declared }}{{ end }}
    {{- if $webhook.namespaceSelector }}
      {{- if $exempt }}
        {{- $_ := set (first $webhook.namespaceSelector.matchExpressions) "values" $exempt }}
      {{- else }}
        {{- $_ := unset $webhook "namespaceSelector" }}
      {{- end }}
    {{- end }}
    {{- if eq $.Values.mode "observe" }}
      {{- $_ := set $webhook "failurePolicy" "Ignore" }}
      {{- $_ := set $webhook "timeoutSeconds" 2 }}
    {{- end }}
    {{- if $rules }}{{ $webhooks = append $webhooks (set $webhook "rules" $rules) }}{{ end }}
  {{- end }}
  {{- $_ := set $configuration "webhooks" $webhooks }}
  {{- if eq $.Values.certificates.issuer "cert-manager" }}
    {{- $certificate := printf "%s/%s" $.Release.Namespace (include "jobgate.name" $) }}
    {{- $_ := set $configuration.metadata "annotations" (dict "cert-manager.io/inject-ca-from" $certificate) }}
  {{- end }}
---
{{ toYaml $configuration }}
{{- end }}
