#!/usr/bin/env bash
# Usage: release/fetch.sh [REPOSITORY_URL]
# Downloads the released binary of this checkout's version, checks it against the release's checksums, keeps it in the
# user's cache, and prints its path. The default repository is this checkout's origin. JOBGATE_DOWNLOAD_URL names a
# folder that holds the release's files, in place of that.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
die() { echo "jobgate: $*" >&2 && exit 2; }

[[ $(uname -s) == Linux ]] || die "there is a released binary for Linux only"
version=$(sed -n 's/^project(jobgate VERSION \([0-9.]*\) .*/\1/p' "$checkout/CMakeLists.txt")
name=jobgate-$version-linux-$(uname -m)

url=${JOBGATE_DOWNLOAD_URL:-}
if [[ -z $url ]]; then
  # In a hook, git's variables point at the user's repository.
  repository=${1:-$(env -u GIT_DIR -u GIT_WORK_TREE git -C "$checkout" remote get-url origin)}
  repository=$(sed -E 's#^(ssh://)?git@([^:/]+)[:/]#https://\2/#; s#^/#file:///#; s#(\.git)?/?$##' <<<"$repository")
  url=$repository/releases/download/v$version
fi

# Each source has its own folder, so that a fork's binary is never taken for another's.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/jobgate/releases/$(sha256sum <<<"$url" | cut -c1-16)
if [[ ! -x $cache/$name/bin/jobgate ]]; then
  mkdir -p "$cache"
  work=$(mktemp -d "$cache/download.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  for file in SHA256SUMS "$name.tar.gz"; do
    curl --fail --silent --show-error --location --retry 3 --output "$work/$file" "$url/$file" ||
      die "cannot download $file of release v$version; if that is not published, build jobgate and put it on PATH"
  done
  (cd "$work" && grep -F "  $name.tar.gz" SHA256SUMS | sha256sum --check --status) ||
    die "$name.tar.gz does not have the checksum that the release lists"
  tar --extract --file "$work/$name.tar.gz" -C "$work"
  mv -T "$work/$name" "$cache/$name" 2>/dev/null || [[ -x $cache/$name/bin/jobgate ]]
fi
echo "$cache/$name/bin/jobgate"
