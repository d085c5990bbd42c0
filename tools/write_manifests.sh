#!/usr/bin/env bash
# Writes the files that derive from the binary. With --check, shows how they differ from it, and fails if any does.
set -euo pipefail
cd "$(dirname "$0")/.."
jobgate=${JOBGATE:-build/jobgate}
mode=${1:-}

# derive FILE COMMAND...
derive() {
  local file=$1 text
  shift
  text=$("$@")
  if [[ $mode != --check ]]; then
    echo "$text" >"$file"
  elif ! diff -u "$file" - <<<"$text"; then
    echo "$file is out of date: run make manifests" >&2
    return 1
  fi
}

derive manifests/base/webhooks.yaml "$jobgate" manifests webhooks
derive manifests/base/rbac.yaml "$jobgate" manifests rbac
derive manifests/crds/policies.yaml "$jobgate" manifests crds

from_kinds() { "$jobgate" kinds -o json | python3 tools/derived_from_kinds.py "$1"; }
derive manifests/argocd/argocd-cm-patch.yaml from_kinds argocd

# A chart cannot read files outside its folder, so it has copies.
files=charts/jobgate/files
derive $files/catalog.json from_kinds chart
derive $files/rbac-volcano-scale.yaml cat manifests/components/volcano-scale/rbac.yaml
for source in manifests/base/{webhooks,rbac,rbac-certificates}.yaml manifests/components/monitoring/{alerts.yaml,dashboard.json}; do
  derive "$files/${source##*/}" cat "$source"
done
for source in manifests/crds/*.yaml; do
  [[ -f $source && $source != */kustomization.yaml ]] || continue
  mkdir -p $files/crds
  derive "$files/crds/${source##*/}" cat "$source"
done
