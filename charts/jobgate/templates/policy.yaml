{{- if and .Values.existingPolicyConfigMap .Values.declaredKinds }}
{{- fail "declaredKinds go in the chart's own ConfigMap, so they cannot be used with existingPolicyConfigMap; use kindsDeclaredElsewhere" }}
{{- end }}
{{- if not .Values.existingPolicyConfigMap }}
{{- $policies := dict }}
{{- range $name, $spec := .Values.policies }}
  {{- if kindIs "map" $spec }}{{ $_ := set $policies $name $spec }}{{ end }}
{{- end }}
# jobgate reloads this without a restart. An uninstall leaves it, with any file that was added by hand.
apiVersion: v1
kind: ConfigMap
{{ include "jobgate.metadata" (list . "-policy") }}
  annotations:
    helm.sh/resource-policy: keep
data:
  policy.yaml: |
    {{- range $name, $spec := default (dict "cluster" dict) $policies }}
    ---
    {{- dict "apiVersion" "jobgate.dev/v1alpha1" "kind" "Policy" "metadata" (dict "name" $name) "spec" $spec | toYaml | nindent 4 }}
    {{- end }}
    {{- range $name, $spec := .Values.declaredKinds }}
    ---
    {{- dict "apiVersion" "jobgate.dev/v1alpha1" "kind" "JobKind" "metadata" (dict "name" $name) "spec" $spec | toYaml | nindent 4 }}
    {{- end }}
{{- end }}
