#!/usr/bin/env bash
# Installs what jobgate's build, tests and demo need. Does nothing when it is all there.
set -euo pipefail

usage() {
  cat <<'END'
Usage: tools/install.sh GROUP...

  build          the compiler, CMake, ccache and the libraries
  httplib        cpp-httplib's header, in $JOBGATE_TOOLS/httplib; prints that folder
  test           GoogleTest and RapidCheck
  python         pytest, ruff, mypy and py-rattler, in $JOBGATE_TOOLS/venv
  control-plane  etcd, kube-apiserver and kubectl, in $JOBGATE_TOOLS/control-plane,
                 unless $KUBEBUILDER_ASSETS names a folder that has them
  sanitizers     Clang, with its sanitizers and libFuzzer
  lint           clang-format, clang-tidy and shellcheck
  bench          wrk and GNU time; opa and conftest in $JOBGATE_TOOLS/peers
  package        what makes a .deb
  static         the sources of the libraries that Debian has no static build of, in $JOBGATE_TOOLS/static
  glibc          the source package of the installed glibc, in $JOBGATE_TOOLS/glibc
  image          buildah
  helm           Helm, in $JOBGATE_TOOLS/helm, unless it is on PATH
  shipping       what the tests of a release run: actionlint, in $JOBGATE_TOOLS/actionlint; curl, Lua, zsh and fish
  monitoring     Debian's Prometheus and promtool, unpacked in $JOBGATE_TOOLS/prometheus, so that no service starts
  node           qemu and mmdebstrap; a kubelet in $JOBGATE_TOOLS/node, for a guest only
  skypilot       SkyPilot, in $JOBGATE_TOOLS/skypilot

System packages come from apt, through sudo unless you are root. Python's come from PyPI, and the other programs from
conda-forge, through py-rattler.
JOBGATE_TOOLS defaults to ${XDG_CACHE_HOME:-$HOME/.cache}/jobgate.
END
}

here=$(cd "$(dirname "$0")" && pwd)
tools=${JOBGATE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/jobgate}
[[ $tools == /* ]] || tools=$PWD/$tools

say() { echo "install.sh: $*" >&2; }
die() { say "$@" && exit 1; }
have() { command -v "$1" >/dev/null; }

# as_root COMMAND...
as_root() {
  if ((EUID == 0)); then
    DEBIAN_FRONTEND=noninteractive "$@"
  else
    have sudo || die "there is no sudo. As root, run: $*"
    sudo env DEBIAN_FRONTEND=noninteractive "$@"
  fi
}

apt_install() {
  if ! have apt-get || ! have dpkg-query; then
    # There is no telling what is installed, so go on: the step that needs a package will name it.
    say "this system has no apt. Make sure that it has the equivalents of these Debian packages: $*"
    return
  fi
  local installed package missing=()
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || have sudo || die "there is no sudo. As root, run: apt-get install ${missing[*]}"
  say "installing ${missing[*]}"
  as_root apt-get update -qq || say "apt-get update failed; trying the package lists that are here"
  as_root apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >/dev/null ||
    die "apt-get did not install ${missing[*]}"
}

# venv_install FOLDER REQUIREMENTS. The copy of the requirements is written last, and marks a finished install.
venv_install() {
  local venv=$tools/$1 requirements=$here/$2
  if [[ -x $venv/bin/python ]] && cmp -s "$requirements" "$venv/installed.txt"; then return; fi
  python3 -c 'import ensurepip' 2>/dev/null || apt_install python3 python3-venv
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || die "python3 must be 3.11 or later"
  say "installing $2 into $venv"
  [[ -x $venv/bin/python && -x $venv/bin/pip ]] || python3 -m venv --clear "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$requirements"
  cp "$requirements" "$venv/installed.txt"
}

# conda_install FOLDER PACKAGE... The list of packages is written last, and marks a finished install.
conda_install() {
  local prefix=$tools/$1
  shift
  [[ $(cat "$prefix/installed.txt" 2>/dev/null) != "$*" ]] || return 0
  apt_install ca-certificates
  venv_install venv requirements.txt
  say "installing ${*/--headers-only/the header of} into $prefix"
  rm -f "$prefix/installed.txt"
  "$tools/venv/bin/python" "$here/conda_install.py" --prefix "$prefix" --cache "$tools/conda-cache" "$@"
  echo "$*" >"$prefix/installed.txt"
}

# sources_of PACKAGE... prints SOURCE=VERSION for each installed package.
sources_of() {
  have apt-get || die "the static binary is built on Debian or Ubuntu"
  # shellcheck disable=SC2016 # dpkg-query expands these
  dpkg-query -W -f '${source:Package}=${source:Version}\n' "$@"
}

source_repositories() {
  # shellcheck disable=SC2016 # apt-get expands these
  apt-get indextargets --format '$(ORIGIN) $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Created-By: Packages' |
    sed -nE 's/^(Debian|Ubuntu) /deb-src /p' | sort -u
}

# download_sources FOLDER SOURCES empties the folder and puts Debian's source packages in FOLDER/apt. The system's own
# apt lists stay as they are.
download_sources() {
  local folder=$1 wanted=$2 source
  say "fetching the sources of ${wanted//$'\n'/ }"
  rm -rf "$folder"
  mkdir -p "$folder/apt/lists/partial"
  # An image that has the packages may have had its lists removed.
  [[ -n $(source_repositories) ]] || as_root apt-get update -qq
  source_repositories >"$folder/apt/sources.list"
  [[ -s $folder/apt/sources.list ]] || die "apt has no repository of Debian or Ubuntu"
  local apt=(apt-get -qq -o "Dir::Etc::SourceList=$folder/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  for source in $wanted; do
    (cd "$folder/apt" && "${apt[@]}" source --download-only "$source" >/dev/null)
  done
}

# Unpacks Debian's source of each installed library, with Debian's patches.
static_sources_install() {
  local folder=$tools/static wanted source
  wanted=$(sources_of libfmt-dev libspdlog-dev libsimdjson-dev prometheus-cpp-dev)
  [[ $(cat "$folder/installed.txt" 2>/dev/null) != "$wanted" ]] || return 0
  download_sources "$folder" "$wanted"
  for source in $wanted; do
    dpkg-source -q --no-copy --extract "$folder/apt/${source%%=*}"_*.dsc "$folder/${source%%=*}" 2>/dev/null ||
      die "cannot unpack the source of $source"
  done
  rm -rf "$folder/apt"
  echo "$wanted" >"$folder/installed.txt"
}

glibc_source_install() {
  local folder=$tools/glibc wanted
  wanted=$(sources_of libc6-dev)
  [[ $(cat "$folder/installed.txt" 2>/dev/null) != "$wanted" ]] || return 0
  download_sources "$folder" "$wanted"
  mv "$folder"/apt/glibc_* "$folder"
  rm -rf "$folder/apt"
  echo "$wanted" >"$folder/installed.txt"
}

# Installing the package would start a server on every address.
prometheus_unpack() {
  local folder=$tools/prometheus packages=(prometheus) package
  [[ ! -x $folder/usr/bin/promtool ]] || return 0
  have apt-get || { have prometheus && have promtool && return; } || die "put prometheus and promtool on PATH"
  say "unpacking prometheus into $folder"
  rm -rf "$folder"
  mkdir -p "$folder/apt/lists/partial"
  local apt=(-qq -o "Dir::State::Lists=$folder/apt/lists" -o "Dir::Cache=$folder/apt" -o "APT::Sandbox::User=$(id -un)")
  apt-get "${apt[@]}" update
  # After Debian 12, promtool is a package of its own.
  [[ -z $(apt-cache "${apt[@]}" show promtool 2>/dev/null) ]] || packages+=(promtool)
  (cd "$folder/apt" && apt-get "${apt[@]}" download "${packages[@]}")
  for package in "$folder"/apt/*.deb; do dpkg-deb --extract "$package" "$folder"; done
  rm -rf "$folder/apt"
}

install_group() {
  case $1 in
    build)
      apt_install g++ cmake ninja-build ccache pkg-config git nlohmann-json3-dev libvalijson-dev libre2-dev libyaml-dev \
        libspdlog-dev libcli11-dev prometheus-cpp-dev libsimdjson-dev libssl-dev zlib1g-dev libabsl-dev libutfcpp-dev \
        tzdata
      ;;
    httplib)
      local version
      version=$(sed -n 's/^set(httplib_version \(.*\))$/\1/p' "$here/../cmake/Httplib.cmake")
      conda_install httplib --headers-only "cpp-httplib==$version" >&2
      echo "$tools/httplib"
      ;;
    test) apt_install libgtest-dev libgmock-dev librapidcheck-dev ;;
    python)
      have openssl || apt_install openssl # the rig makes its certificates with it
      venv_install venv requirements.txt
      ;;
    control-plane)
      [[ -n ${KUBEBUILDER_ASSETS:-} ]] || conda_install control-plane kubernetes-server=1.34 kubernetes-client=1.34 etcd
      ;;
    sanitizers) apt_install clang libclang-rt-dev ;;
    lint) apt_install clang-format clang-22 clang-tidy-22 shellcheck ;;
    bench)
      apt_install wrk time
      conda_install peers opa conftest
      ;;
    package) apt_install dpkg-dev file ;;
    static)
      apt_install dpkg-dev python3
      static_sources_install
      ;;
    glibc) glibc_source_install ;;
    image) have buildah || apt_install buildah ;;
    helm) have helm || conda_install helm kubernetes-helm ;;
    shipping)
      apt_install curl lua5.1 zsh fish
      conda_install actionlint actionlint
      ;;
    monitoring) prometheus_unpack ;;
    node)
      apt_install qemu-system-x86 mmdebstrap e2fsprogs busybox-static
      conda_install node kubernetes-node=1.34
      ;;
    skypilot) venv_install skypilot requirements-skypilot.txt ;;
  esac
}

(($#)) || { usage >&2 && exit 2; }
for group; do
  case $group in
    build | test | python | control-plane | lint | bench | package | skypilot) ;;
    httplib | sanitizers | static | glibc | image | helm | shipping | monitoring | node) ;;
    -h | --help) usage && exit 0 ;;
    *) say "unknown group '$group'; see --help" && exit 2 ;;
  esac
done

mkdir -p "$tools"
if have flock; then
  # make -j may run this script several times at once.
  exec 9>"$tools/install.lock"
  flock 9
fi
for group; do install_group "$group" 9>&-; done
