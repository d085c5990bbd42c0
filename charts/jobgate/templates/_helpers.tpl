{{/* What the objects are called. A Service's name must start with a letter and hold no dot, and a release's need not. */}}
{{- define "jobgate.name" -}}
{{- $release := replace "." "-" .Release.Name -}}
{{- hasPrefix "jobgate" $release | ternary $release (printf "jobgate-%s" $release) -}}
{{- end -}}

{{- define "jobgate.selector" -}}
app.kubernetes.io/name: jobgate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "jobgate.labels" -}}
{{ include "jobgate.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* The metadata of a namespaced object. It takes (list ROOT SUFFIX), and ends in the labels, so more can follow. */}}
{{- define "jobgate.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "jobgate.name" $root }}{{ last . }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "jobgate.labels" $root | nindent 4 }}
{{- end -}}

{{/*
The objects in a file of the Kustomize base, with this release's names, namespace and labels. It takes (list ROOT PATH),
and gives a JSON array. `make manifests` copies those files to files/.
*/}}
{{- define "jobgate.objectsOf" -}}
{{- $root := first . -}}
{{- $name := include "jobgate.name" $root -}}
{{- $namespace := $root.Release.Namespace -}}
{{- $account := printf "system:serviceaccount:%s:%s" $namespace $name -}}
{{- $text := $root.Files.Get (last .) | replace "system:serviceaccount:jobgate-system:jobgate" $account -}}
{{- $objects := list -}}
{{- range splitList "\n---\n" $text -}}
  {{- $object := fromYaml . -}}
  {{- $references := concat (list $object.metadata $object.roleRef) (default list $object.subjects) -}}
  {{- range $object.webhooks }}{{ $references = append $references .clientConfig.service }}{{ end -}}
  {{- range compact $references -}}
    {{- if hasPrefix "jobgate" .name }}{{ $_ := set . "name" (print $name (trimPrefix "jobgate" .name)) }}{{ end -}}
    {{- if .namespace }}{{ $_ := set . "namespace" $namespace }}{{ end -}}
  {{- end -}}
  {{- $labels := merge (include "jobgate.labels" $root | fromYaml) (default dict $object.metadata.labels) -}}
  {{- $_ := set $object.metadata "labels" $labels -}}
  {{- $objects = append $objects $object -}}
{{- end -}}
{{- toJson $objects -}}
{{- end -}}

{{/* The resources, as PLURAL.GROUP, that the value `kinds` leaves out. It gives a JSON array. */}}
{{- define "jobgate.leftOut" -}}
{{- $known := (.Files.Get "files/catalog.json" | fromJson).resources -}}
{{- $kinds := .Values.kinds -}}
{{- range concat $kinds.include $kinds.exclude -}}
  {{- if not (has . $known) }}{{ fail (printf "kinds: %q is not one of %s" . (join ", " $known)) }}{{ end -}}
{{- end -}}
{{- $leftOut := $kinds.exclude -}}
{{- range $known -}}
  {{- if and $kinds.include (not (has . $kinds.include)) }}{{ $leftOut = append $leftOut . }}{{ end -}}
{{- end -}}
{{- toJson $leftOut -}}
{{- end -}}

{{/* The spec of each JobKind that needs webhook rules. It gives a JSON array. */}}
{{- define "jobgate.declared" -}}
{{- $declared := list -}}
{{- range .Values.declaredKinds }}{{ $declared = append $declared . }}{{ end -}}
{{- range .Values.kindsDeclaredElsewhere }}{{ $declared = append $declared . }}{{ end -}}
{{- toJson $declared -}}
{{- end -}}

{{/*
A webhook's or a role's rules, without the resources that are left out, or that a JobKind takes over. It takes
(list ROOT RULES).
*/}}
{{- define "jobgate.chosenRules" -}}
{{- $leftOut := include "jobgate.leftOut" (first .) | fromJsonArray -}}
{{- range include "jobgate.declared" (first .) | fromJsonArray }}{{ $leftOut = append $leftOut (print .resource "." .group) }}{{ end -}}
{{- $rules := list -}}
{{- range $rule := last . -}}
  {{- $kept := list -}}
  {{- range $rule.resources -}}
    {{- $resource := printf "%s.%s" (splitList "/" . | first) (first $rule.apiGroups) | trimSuffix "." -}}
    {{- if not (has $resource $leftOut) }}{{ $kept = append $kept . }}{{ end -}}
  {{- end -}}
  {{- if $kept }}{{ $rules = append $rules (set $rule "resources" $kept) }}{{ end -}}
{{- end -}}
{{- toJson $rules -}}
{{- end -}}

{{/*
Sets the keys of one map in another, and removes those that are null. It takes (list TARGET CHANGES). Defaults that are
given so, and not in values.yaml, also reach a release that is upgraded with --reuse-values.
*/}}
{{- define "jobgate.override" -}}
{{- $target := first . -}}
{{- range $key, $value := last . -}}
  {{- if kindIs "invalid" $value }}{{ $_ := unset $target $key }}{{ else }}{{ $_ := set $target $key $value }}{{ end -}}
{{- end -}}
{{- end -}}

{{/*
A webhook's rules, with each version of some declared kinds. It takes (list RULES KINDS SUBRESOURCE), and gives a JSON
array. As in `jobgate manifests`, a group and version have one rule, and the rules for subresources come last.
*/}}
{{- define "jobgate.withDeclared" -}}
{{- $rules := first . -}}
{{- $subresource := last . -}}
{{- $operations := empty $subresource | ternary (list "CREATE" "UPDATE") (list "UPDATE") -}}
{{- range $kind := index . 1 -}}
  {{- range $version := $kind.versions -}}
    {{- $key := dict "apiGroups" (list $kind.group) "apiVersions" (list $version) "operations" $operations -}}
    {{- $rule := dict -}}
    {{- range $rules }}{{ if deepEqual (omit . "resources") $key }}{{ $rule = . }}{{ end }}{{ end -}}
    {{- if not $rule }}{{ $rule = set $key "resources" list }}{{ $rules = append $rules $rule }}{{ end -}}
    {{- $_ := set $rule "resources" (append $rule.resources (print $kind.resource $subresource) | uniq) -}}
  {{- end -}}
{{- end -}}
{{- $objects := list -}}
{{- $subresources := list -}}
{{- range $rules -}}
  {{- if has "CREATE" .operations }}{{ $objects = append $objects . }}{{ else }}{{ $subresources = append $subresources . }}{{ end -}}
{{- end -}}
{{- concat $objects $subresources | toJson -}}
{{- end -}}
