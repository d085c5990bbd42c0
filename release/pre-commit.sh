#!/usr/bin/env bash
# The pre-commit hook. It runs the jobgate on PATH, or else the release that matches this checkout.
set -euo pipefail
jobgate=$(command -v jobgate || "$(dirname "$0")/fetch.sh")
exec "$jobgate" lint --only-jobs "$@"
