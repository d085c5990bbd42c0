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
