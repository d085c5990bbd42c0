{{- /* Not in the chart's crds/ folder, since Helm never upgrades what is there. */}}
{{- if .Values.crds }}
{{- range $path, $text := .Files.Glob "files/crds/*.yaml" }}
{{- range splitList "\n---\n" (toString $text) }}
  {{- $crd := fromYaml . }}
  {{- $own := dict "labels" (include "jobgate.labels" $ | fromYaml) "annotations" (dict "helm.sh/resource-policy" "keep") }}
  {{- $_ := merge $crd.metadata $own }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
