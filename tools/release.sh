#!/usr/bin/env bash
# Makes the files of a release. The Makefile builds and installs what each step needs.
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."

usage() {
  cat <<'END'
Usage: tools/release.sh STEP...

  tarball    the static binary with manifests and docs, and its bill of materials
  source     the source of jobgate and of the glibc in that binary, which the LGPL asks to be published with it
  images     an image for each tarball, as a file that docker, containerd and kind load
  chart      the Helm chart; with IMAGE set, that is its default image
  krew       krew's manifest for the tarballs under DOWNLOAD_URL
  checksums  SHA256SUMS
  check-tag  fails if TAG is set, and is not v and the version
  check-source
             fails if a tarball has no source beside it
  push       pushes the images and their source to IMAGE, and the chart to CHART_REGISTRY, with the logins that buildah
             and helm have

BUILD_DIR (build) and DIST_DIR (dist) name the folders.
END
}

die() { echo "release.sh: $*" >&2 && exit 1; }

version=$(sed -n 's/^project(jobgate VERSION \([0-9.]*\) .*/\1/p' CMakeLists.txt)
build=${BUILD_DIR:-build}
dist=${DIST_DIR:-dist}
tools=${JOBGATE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/jobgate}
PATH=$tools/helm/bin:$PATH
work=$(mktemp -d)
# buildah's store has read-only folders, which only root could empty.
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
mkdir -p "$dist"

# With a store of its own, it needs no overlay mounts and leaves nothing behind.
buildah() { command buildah --storage-driver vfs --root "$work/store" --runroot "$work/run" "$@"; }

# source_of MACHINE
source_of() { echo "$dist/jobgate-source-$version-$1.tar"; }

step_tarball() {
  local name root
  name=jobgate-$version-linux-$(uname -m)
  root=$work/$name
  cmake --install "$build" --prefix "$root" >/dev/null
  strip -o "$root/bin/jobgate" "$build/jobgate"
  # For the image, which has no other. The names in lower case are not zones, or are variants of the same.
  mkdir "$root/share/jobgate/zoneinfo"
  cp -R --no-dereference /usr/share/zoneinfo/[[:upper:]]* "$root/share/jobgate/zoneinfo"
  python3 tools/bill_of_materials.py "$root" "$build/_deps/httplib" "$(source_of "$(uname -m)")" >"$dist/$name.cdx.json"
  cp "$dist/$name.cdx.json" "$root/share/doc/jobgate/third-party/bill-of-materials.cdx.json"
  tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --file "$dist/$name.tar.gz" -C "$work" "$name"
  echo "$dist/$name.tar.gz"
}

step_source() {
  local root=$work/source file
  file=$(source_of "$(uname -m)")
  [[ -f $tools/glibc/installed.txt ]] || die "there is no source of glibc in $tools; run make source"
  mkdir -p "$root/jobgate" "$root/glibc"
  cp "$tools"/glibc/glibc_* "$root/glibc"
  # In a container, the checkout may belong to another user.
  git -c safe.directory="$PWD" ls-files -z | xargs -0 cp --parents --no-dereference --target-directory "$root/jobgate"
  tar --create --sort=name --owner=0 --group=0 --numeric-owner --file "$file" -C "$root" glibc jobgate
  echo "$file"
}

# Sets `tarballs`, from an architecture as Kubernetes names it to its file.
find_tarballs() {
  declare -gA tarballs=()
  local pair file
  for pair in amd64:x86_64 arm64:aarch64; do
    file=$dist/jobgate-$version-linux-${pair#*:}.tar.gz
    [[ ! -f $file ]] || tarballs[${pair%:*}]=$file
  done
  ((${#tarballs[@]})) || die "there is no tarball of $version in $dist; run make tarball"
}

step_images() {
  local arch stage file
  find_tarballs
  for arch in "${!tarballs[@]}"; do
    stage=$work/stage-$arch file=$dist/jobgate-image-$version-$arch.tar
    mkdir -p "$stage/release"
    tar --extract --file "${tarballs[$arch]}" --strip-components=1 -C "$stage/release"
    # Only the last stage is given, since buildah would pull the base image of the first even when it is replaced.
    sed -n '/^FROM scratch/,$p' Dockerfile >"$stage/Dockerfile"
    buildah build --quiet --isolation chroot --platform "linux/$arch" --build-context "build=$stage" \
      --iidfile "$stage/id" "$stage" >/dev/null
    rm -f "$file"
    buildah push --quiet "$(cut -d: -f2 "$stage/id")" "docker-archive:$file:jobgate:$version"
    echo "$file"
  done
}

step_chart() {
  cp -r charts/jobgate "$work/chart"
  [[ -z ${IMAGE:-} ]] || sed -i "s|^  repository: .*|  repository: $IMAGE|" "$work/chart/values.yaml"
  helm package "$work/chart" --version "$version" --app-version "$version" --destination "$dist" >/dev/null
  echo "$dist/jobgate-$version.tgz"
}

step_krew() {
  local arch name
  [[ -n ${DOWNLOAD_URL:-} ]] || die "set DOWNLOAD_URL to the address that the tarballs will be under"
  find_tarballs
  {
    sed -e '/^#/d' -e "s|@VERSION@|$version|" -e "s|@HOMEPAGE@|${DOWNLOAD_URL%/releases/*}|" -e '/^  platforms:/q' release/krew.yaml
    for arch in "${!tarballs[@]}"; do
      name=$(basename "${tarballs[$arch]}" .tar.gz)
      sed -e '1,/^  platforms:/d' -e "s|@ARCH@|$arch|" -e "s|@NAME@|$name|" -e "s|@DOWNLOAD_URL@|$DOWNLOAD_URL|" \
        -e "s|@SHA256@|$(sha256sum <"${tarballs[$arch]}" | cut -d' ' -f1)|" release/krew.yaml
    done
  } >"$dist/jobgate.yaml"
  echo "$dist/jobgate.yaml"
}

step_checksums() {
  (cd "$dist" && sha256sum jobgate* >SHA256SUMS)
  echo "$dist/SHA256SUMS"
}

step_check-tag() {
  [[ ${TAG:-v$version} == "v$version" ]] || die "the tag is $TAG, and CMakeLists.txt has the version $version"
}

step_check-source() {
  local tarball source
  find_tarballs
  for tarball in "${tarballs[@]}"; do
    source=$(source_of "$(basename "${tarball##*-}" .tar.gz)")
    [[ -f $source ]] || die "$tarball may not be published without $source; run make source where it was built"
  done
}

step_push() {
  local arch container
  [[ -n ${IMAGE:-} && -n ${CHART_REGISTRY:-} ]] || die "set IMAGE and CHART_REGISTRY"
  step_check-source
  container=$(buildah from scratch)
  buildah copy --quiet "$container" "$dist"/jobgate-source-"$version"-*.tar /
  buildah commit --quiet "$container" "docker://$IMAGE:$version-source" >/dev/null
  buildah manifest create jobgate-list >/dev/null
  for arch in "${!tarballs[@]}"; do
    buildah manifest add jobgate-list "docker-archive:$dist/jobgate-image-$version-$arch.tar" >/dev/null
  done
  buildah manifest push --quiet --all jobgate-list "docker://$IMAGE:$version"
  helm push "$dist/jobgate-$version.tgz" "oci://$CHART_REGISTRY"
}

(($#)) || { usage >&2 && exit 2; }
for step; do
  declare -F "step_$step" >/dev/null || { usage >&2 && exit 2; }
  "step_$step"
done
