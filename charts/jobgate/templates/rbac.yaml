{{- $name := include "jobgate.name" . }}
{{- $skipped := list }}
{{- if eq .Values.mode "observe" }}{{ $skipped = append $skipped (print $name "-job-writer") }}{{ end }}
{{- if not .Values.clusterChecks }}{{ $skipped = append $skipped (print $name "-cluster-checks") }}{{ end }}
{{- $files := list "files/rbac.yaml" }}
{{- if eq .Values.certificates.issuer "jobgate" }}{{ $files = append $files "files/rbac-certificates.yaml" }}{{ end }}
{{- if .Values.volcanoScale }}{{ $files = append $files "files/rbac-volcano-scale.yaml" }}{{ end }}

{{- range $file := $files }}
{{- range $object := include "jobgate.objectsOf" (list $ $file) | fromJsonArray }}
{{- if not (has $object.metadata.name $skipped) }}
  {{- $role := eq $object.kind "ClusterRole" | ternary $object.metadata.name "" }}
  {{- if eq $role (print $name "-job-writer") }}
    {{- $_ := set $object "rules" (include "jobgate.chosenRules" (list $ $object.rules) | fromJsonArray) }}
  {{- else if eq $role $name }}
    {{- /* A declared kind is read only to judge a scale, a pod that it owns, or a claim that it names. */}}
    {{- $known := ($.Files.Get "files/catalog.json" | fromJson).resources }}
    {{- range include "jobgate.declared" $ | fromJsonArray }}
      {{- $rule := dict "apiGroups" (list .group) "resources" (list .resource) "verbs" (list "get" "list") }}
      {{- if not (has (print .resource "." .group) $known) }}{{ $_ := set $object "rules" (append $object.rules $rule) }}{{ end }}
    {{- end }}
  {{- else if eq $file "files/rbac-certificates.yaml" }}
    {{- range $object.rules }}
      {{- $_ := set . "resourceNames" (list (print $name (first .resourceNames | trimPrefix "jobgate"))) }}
    {{- end }}
  {{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
{{- end }}
