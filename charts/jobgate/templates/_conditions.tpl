{{/*
The webhooks' matchConditions, as `jobgate manifests webhooks` writes them for the same policies and flags. The parts
that no value changes come from the binary, in files/catalog.json.
*/}}

{{/* Each controller's users, by its name: those that extraArgs name, or else the usual ones. It gives a JSON object. */}}
{{- define "jobgate.controllerUsers" -}}
{{- $pairs := list -}}
{{- $flag := "" -}}
{{- range $value := .Values.extraArgs -}}
  {{- if hasPrefix "-" $value -}}
    {{- $parts := splitn "=" 2 $value -}}
    {{- $flag = $parts._0 -}}
    {{- $value = $parts._1 -}}
  {{- end -}}
  {{- if and $value (eq $flag "--controller-user") }}{{ $pairs = append $pairs $value }}{{ end -}}
{{- end -}}
{{- $users := dict -}}
{{- range (.Files.Get "files/catalog.json" | fromJson).controllers }}{{ $_ := set $users .name .users }}{{ end -}}
{{- $given := dict -}}
{{- range $pairs -}}
  {{- $pair := splitn "=" 2 . -}}
  {{- if not (and $pair._1 (hasKey $users $pair._0)) -}}
    {{- fail (printf "extraArgs: %q is not CONTROLLER=USER, with one of %s" . (keys $users | sortAlpha | join ", ")) -}}
  {{- end -}}
  {{- $_ := set $given $pair._0 (append (get $given $pair._0 | default list) $pair._1) -}}
{{- end -}}
{{- merge $given $users | toJson -}}
{{- end -}}

{{/* The users of some controllers as a CEL list. It takes (list ROOT NAMES INDENT). */}}
{{- define "jobgate.usersOf" -}}
{{- $known := include "jobgate.controllerUsers" (first .) | fromJson -}}
{{- $margin := repeat (last .) " " -}}
{{- $users := list -}}
{{- range index . 1 }}{{ $users = concat $users (get $known .) }}{{ end -}}
[{{ range uniq $users }}{{ printf "\n%s  %s," $margin (toRawJson .) }}{{ end }}{{ printf "\n%s" $margin }}]
{{- end -}}

{{/* A path such as spec.template as CEL's optional lookups. */}}
{{- define "jobgate.lookups" -}}
{{- range splitList "." . }}[?{{ toRawJson . }}]{{ end -}}
{{- end -}}

{{/* The pod templates of a declared kind's roles as a CEL list. */}}
{{- define "jobgate.templatesOf" -}}
{{- $lists := list -}}
{{- range . -}}
  {{- $template := include "jobgate.lookups" .template -}}
  {{- if .each -}}
    {{- $lines := list
        (printf "[object%s.orValue(dyn([]))].map(roles," (include "jobgate.lookups" .each))
        "  type(roles) == map ? roles.map(key, roles[key]) : type(roles) == list ? roles : [])[0]"
        (printf "  .map(role, type(role) == map, role%s.orValue({}))" $template) -}}
    {{- $lists = append $lists (join "\n" $lines) -}}
  {{- else -}}
    {{- $lists = append $lists (printf "[object%s.orValue({})]" $template) -}}
  {{- end -}}
{{- end -}}
{{- eq (len $lists) 1 | ternary (first $lists) (printf "(%s)" (join " +\n" $lists)) -}}
{{- end -}}

{{/*
The conditions that keep from jobgate a controller's children, and what is not selected. It takes (list ROOT TRAINING),
where false means those for Pods, Deployments and the like, and gives a JSON array.
*/}}
{{- define "jobgate.kindConditions" -}}
{{- $root := first . -}}
{{- $training := last . -}}
{{- $catalog := $root.Files.Get "files/catalog.json" | fromJson -}}
{{- $named := default list $root.Values.kinds.selectAll -}}
{{- if not $root.Values.existingPolicyConfigMap -}}
  {{- range $root.Values.policies }}{{ $named = concat $named (default list ((.).match).kinds) }}{{ end -}}
{{- end -}}
{{- $kinds := $catalog.conditions -}}
{{- range include "jobgate.declared" $root | fromJsonArray -}}
  {{- $declared := dict "group" .group "resource" .resource "training" true -}}
  {{- if eq (default "All" .select) "Accelerators" -}}
    {{- $templates := include "jobgate.templatesOf" .roles -}}
    {{- $_ := set $declared "selector" (print $catalog.selector.beforeTemplates $templates $catalog.selector.afterTemplates) -}}
    {{- $_ := set $declared "deviceSelector" (print $templates $catalog.deviceSelector.afterTemplates) -}}
  {{- end -}}
  {{- range $kinds -}}
    {{- if and (eq .group $declared.group) (eq .resource $declared.resource) -}}
      {{- $_ := set $declared "madeBy" .madeBy -}}
      {{- $kinds = without $kinds . -}}
    {{- end -}}
  {{- end -}}
  {{- $kinds = append $kinds $declared -}}
{{- end -}}
{{- $conditions := list -}}
{{- range $kind := $kinds -}}
  {{- $terms := list -}}
  {{- with $kind.madeBy -}}
    {{- $terms = append $terms (printf "!(request.userInfo.username in %s)" (include "jobgate.usersOf" (list $root . 0))) -}}
  {{- end -}}
  {{- $selector := $kind.selector -}}
  {{- range $kind.selectedByNames }}{{ if has . $named }}{{ $selector = "" }}{{ end }}{{ end -}}
  {{- $doubtful := and (not $training) $kind.deviceSelector -}}
  {{- if $doubtful -}}
    {{- $terms = append $terms (empty $selector | ternary "false" (printf "%s &&\n!(%s)" $kind.deviceSelector $selector)) -}}
  {{- else if $selector -}}
    {{- $terms = append $terms (printf "(%s)" $selector) -}}
  {{- end -}}
  {{- if and $terms (or $doubtful (eq $kind.training $training)) -}}
    {{- $other := printf "request.resource.group != %q || request.resource.resource != %q" $kind.group $kind.resource -}}
    {{- $expression := printf "%s ||\n%s" $other (join " &&\n" $terms) -}}
    {{- $conditions = append $conditions (dict "name" (print $kind.group "/" $kind.resource | trimPrefix "/") "expression" $expression) -}}
  {{- end -}}
{{- end -}}
{{- toJson $conditions -}}
{{- end -}}

{{/* A webhook's conditions for this release's values. It takes (list ROOT TRAINING CONDITIONS), and gives a JSON array. */}}
{{- define "jobgate.conditions" -}}
{{- $root := first . -}}
{{- $controllers := list -}}
{{- range ($root.Files.Get "files/catalog.json" | fromJson).controllers }}{{ $controllers = append $controllers .name }}{{ end -}}
{{- $users := include "jobgate.usersOf" (list $root $controllers 2) -}}
{{- $general := list -}}
{{- range last . -}}
  {{- if hasSuffix "upkeep" .name -}}
    {{- $general = append $general (set . "expression" (regexReplaceAllLiteral `\[\n[^\]]*\]` .expression $users)) -}}
  {{- else if not (hasPrefix "request.resource." .expression) -}}
    {{- $general = append $general . -}}
  {{- end -}}
{{- end -}}
{{- concat $general (include "jobgate.kindConditions" (initial .) | fromJsonArray) | toJson -}}
{{- end -}}
