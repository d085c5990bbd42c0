{{- /* No caBundle is set here. jobgate or cert-manager fills it in, and so an upgrade leaves it alone. */}}
{{- $exempt := .Values.exemptNamespaces }}
{{- if .Values.exemptOwnNamespace }}{{ $exempt = prepend $exempt .Release.Namespace | uniq }}{{ end }}

{{- /* A Scale does not show whether its object is selected, so those of a kind with `select` must not wait for jobgate. */}}
{{- $declared := include "jobgate.declared" . | fromJsonArray }}
{{- $scaled := list }}
{{- $scaledIfSelected := list }}
{{- $selected := list }}
{{- range $declared }}
  {{- if eq (default "All" .select) "Accelerators" }}{{ $selected = append $selected . }}{{ end }}
  {{- if and .scale (eq (default "All" .select) "Accelerators") }}
    {{- $scaledIfSelected = append $scaledIfSelected . }}
  {{- else if .scale }}
    {{- $scaled = append $scaled . }}
  {{- end }}
{{- end }}

{{- range $configuration := include "jobgate.objectsOf" (list . "files/webhooks.yaml") | fromJsonArray }}
  {{- $all := list }}
  {{- range $webhook := $configuration.webhooks }}
    {{- $role := trimSuffix ".jobgate.dev" $webhook.name }}
    {{- $rules := include "jobgate.chosenRules" (list $ $webhook.rules) | fromJsonArray }}
    {{- if has $role (list "validate" "upkeep" "mutate") }}
      {{- $rules = include "jobgate.withDeclared" (list $rules $declared "") | fromJsonArray }}
      {{- $_ := set $webhook "matchConditions" (include "jobgate.conditions" (list $ true $webhook.matchConditions) | fromJsonArray) }}
    {{- end }}
    {{- if has $role (list "validate" "upkeep") }}
      {{- $rules = include "jobgate.withDeclared" (list $rules $scaled "/scale") | fromJsonArray }}
    {{- end }}
    {{- if has $role (list "workloads" "workload-defaults") }}
      {{- $rules = include "jobgate.withDeclared" (list $rules $selected "") | fromJsonArray }}
      {{- $_ := set $webhook "matchConditions" (include "jobgate.conditions" (list $ false $webhook.matchConditions) | fromJsonArray) }}
    {{- end }}
    {{- if eq $role "workloads" }}
      {{- $_ := set $webhook "failurePolicy" (default "Ignore" ($.Values.workloads).failurePolicy) }}
    {{- end }}
    {{- if eq $role "scale" }}
      {{- $_ := set $webhook "failurePolicy" (default "Ignore" ($.Values.workloads).scaleFailurePolicy) }}
      {{- $rules = include "jobgate.withDeclared" (list $rules $scaledIfSelected "/scale") | fromJsonArray }}
    {{- end }}
    {{- $all = append $all (set $webhook "rules" $rules) }}
  {{- end }}

  {{- $webhooks := list }}
  {{- range $webhook := $all }}
    {{- if $exempt }}
      {{- $_ := set (first $webhook.namespaceSelector.matchExpressions) "values" $exempt }}
    {{- else }}
      {{- $_ := unset $webhook "namespaceSelector" }}
    {{- end }}
    {{- if eq $.Values.mode "observe" }}
      {{- $_ := set $webhook "failurePolicy" "Ignore" }}
      {{- $_ := set $webhook "timeoutSeconds" 2 }}
    {{- end }}
    {{- if $webhook.rules }}{{ $webhooks = append $webhooks $webhook }}{{ end }}
  {{- end }}
  {{- $_ := set $configuration "webhooks" $webhooks }}

  {{- $annotations := $configuration.metadata.annotations }}
  {{- if eq $.Values.certificates.issuer "cert-manager" }}
    {{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" $.Release.Namespace (include "jobgate.name" $)) }}
  {{- end }}
  {{- include "jobgate.override" (list $annotations ($.Values.webhooks).annotations) }}
---
{{ toYaml $configuration }}
{{- end }}
