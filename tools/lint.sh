#!/usr/bin/env bash
# Formatters, linters and type checkers, over sources and tests. `make lint` installs them and makes build-fuzz/.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=${JOBGATE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/jobgate}/venv/bin

# at_most COUNT WHAT fails, and shows its input, if that has more than COUNT lines.
at_most() {
  local found
  mapfile -t found
  ((${#found[@]} > $1)) || return 0
  printf '%s\n' "lint: ${#found[@]} $2, and at most $1 may:" "${found[@]}" >&2
  return 1
}
find src -mindepth 1 -maxdepth 1 -type d | at_most 17 "folders lie directly under src/"
# What stands before any // on a line is code.
git grep -ilP '^((?!//).)*kueue' -- src ':!src/queues' ':!src/kinds' |
  at_most 5 "files outside src/queues/ and src/kinds/ name Kueue in code"

# The manual stays short enough to read. The rules are generated, and only looked up.
words=$(find README.md docs -type f ! -path docs/rules.md -exec cat {} + | LC_ALL=C.UTF-8 wc -w)
if ((words > 18000)); then
  echo "lint: README.md and docs/ have $words words without docs/rules.md, and at most 18000 may" >&2
  exit 1
fi

git ls-files -z '*.h' '*.cpp' | xargs -0 clang-format --dry-run --Werror
git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck
"$venv/ruff" check --quiet
"$venv/ruff" format --check --quiet
"$venv/mypy"

# From release 22 clang-tidy skips the libraries' headers, which makes it several times as fast. It cannot read
# another release's precompiled headers, so it gets its own.
tidy=$PWD/build-fuzz/tidy
mkdir -p "$tidy"
for header in sources tests; do
  clang++-22 -std=c++20 -pthread -DFMT_SHARED -D_GLIBCXX_ASSERTIONS -fpch-instantiate-templates \
    -x c++-header "cmake/precompiled/$header.h" -o "$tidy/$header.pch"
done
sed -E "s# -(fsanitize|O)[^ ]+##g; s#( -Xclang [^ ]+)+/precompiled_([a-z]+)\.dir/cmake_pch\.hxx# -include-pch $tidy/\2.pch#" \
  build-fuzz/compile_commands.json >"$tidy/compile_commands.json"
# Each folder is one translation unit.
sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' "$tidy/compile_commands.json" | grep -v /precompiled_ |
  xargs -d '\n' -P "$(nproc)" -n 1 clang-tidy-22 --quiet -p "$tidy" \
    --extra-arg=-Wno-deprecated-declarations --extra-arg="-idirafter$(clang -print-resource-dir)/include" 2>&1 |
  { grep -v 'warnings\{0,1\} generated' || true; }
echo "lint: clean"
