#!/usr/bin/env bash
# Formatters, linters and type checkers, over sources and tests. `make lint` installs them and makes build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=${JOBGATE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/jobgate}/venv/bin

git ls-files -z '*.h' '*.cpp' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
"$venv/ruff" check --quiet
"$venv/ruff" format --check --quiet
"$venv/mypy"

# Each folder is one translation unit, so the libraries' headers are walked once a folder.
sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' build-fuzz/compile_commands.json | grep -v /precompiled_ |
  xargs -d '\n' -P "$(nproc)" -n 1 clang-tidy --quiet -p build-fuzz --config-file=.clang-tidy 2>&1 |
  { grep -v 'warnings\{0,1\} generated' || true; }
echo "lint: clean"
