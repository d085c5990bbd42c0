#!/usr/bin/env bash
# Makes a certificate authority and a serving certificate for jobgate.
set -euo pipefail

usage() {
  cat <<'END'
Usage: certs/generate.sh [--out DIR] [--days N] [--new-ca] NAME...

Writes a serving certificate for each NAME, a DNS name or an IP address:
  DIR/tls.crt, DIR/tls.key   for jobgate serve --tls-cert and --tls-key
  DIR/ca.crt                 for the webhook's caBundle
  DIR/ca.key                 signs renewals; keep it private

  --out DIR   where to write (default: the folder of this script)
  --days N    how long the serving certificate lasts (default: 365)
  --new-ca    replace the CA in DIR; without this, an existing CA signs again

Example: certs/generate.sh jobgate.jobgate-system.svc localhost 127.0.0.1
END
}

die() {
  echo "generate.sh: $*" >&2
  exit 2
}

out=$(dirname "$0")
days=365
new_ca=false
names=()
while (($#)); do
  case $1 in
    --out | --days)
      (($# > 1)) || die "$1 needs a value"
      if [[ $1 == --out ]]; then out=$2; else days=$2; fi
      shift
      ;;
    --new-ca) new_ca=true ;;
    -h | --help) usage && exit 0 ;;
    -*) die "unknown option $1; see --help" ;;
    *) names+=("$1") ;;
  esac
  shift
done
((${#names[@]})) || { usage >&2 && exit 2; }
[[ $days =~ ^[1-9][0-9]{0,3}$ ]] || die "--days must be from 1 to 9999, not '$days'"
command -v openssl >/dev/null || die "openssl is not installed"

alt_names=
for name in "${names[@]}"; do
  if [[ $name =~ ^[0-9]+(\.[0-9]+){3}$ || $name =~ ^[0-9A-Fa-f]*:[0-9A-Fa-f:.]+$ ]]; then
    alt_names+=",IP:$name"
  elif [[ $name =~ ^(\*\.)?[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?$ ]]; then
    alt_names+=",DNS:$name"
  else
    die "'$name' is neither a DNS name nor an IP address"
  fi
done

umask 077
mkdir -p "$out"
# Work aside, so that a failure leaves the files in use untouched.
work=$(mktemp -d "$out/.generate.XXXXXX")
trap 'rm -rf "$work"' EXIT

run_openssl() {
  openssl "$@" 2>"$work/log" || die "openssl $1 failed: $(cat "$work/log")"
}

cat >"$work/config" <<END
[req]
distinguished_name = subject
[subject]
[authority]
basicConstraints = critical,CA:TRUE,pathlen:0
keyUsage = critical,keyCertSign,cRLSign
subjectKeyIdentifier = hash
[server]
basicConstraints = critical,CA:FALSE
keyUsage = critical,digitalSignature
extendedKeyUsage = serverAuth
authorityKeyIdentifier = keyid
subjectAltName = ${alt_names#,}
END
new_key=(-config "$work/config" -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes)

if $new_ca || [[ ! -e $out/ca.crt && ! -e $out/ca.key ]]; then
  ca=$work
  run_openssl req -x509 "${new_key[@]}" -extensions authority -subj "/CN=jobgate CA" \
    -days $((days + 3650)) -keyout "$ca/ca.key" -out "$ca/ca.crt"
elif [[ -f $out/ca.crt && -f $out/ca.key ]]; then
  ca=$out
else
  die "$out holds only one of ca.crt and ca.key; restore the other, or pass --new-ca"
fi

run_openssl req -new "${new_key[@]}" -subj /CN=jobgate -keyout "$work/tls.key" -out "$work/request"
run_openssl x509 -req -in "$work/request" -CA "$ca/ca.crt" -CAkey "$ca/ca.key" -days "$days" \
  -set_serial "0x$(openssl rand -hex 16)" -extfile "$work/config" -extensions server -out "$work/tls.crt"

chmod 644 "$work"/*.crt
mv "$work"/*.key "$work"/*.crt "$out"
if [[ $ca == "$work" ]]; then signer="a new CA,"; else signer="the existing CA,"; fi
echo "Wrote $out/tls.crt and $out/tls.key for ${names[*]}, signed by $signer $out/ca.crt"
