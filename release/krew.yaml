# `make release` fills this in, with an entry under `platforms` for each tarball, and writes dist/jobgate.yaml.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: jobgate
spec:
  version: v@VERSION@
  homepage: "@HOMEPAGE@"
  shortDescription: Say what is wrong with an ML training job
  description: |
    Checks machine-learning training jobs before they are submitted, and says
    why a stored one is stuck or has failed: what is wrong, where, and how to
    fix it.
  platforms:
    - selector:
        matchLabels: {os: linux, arch: "@ARCH@"}
      uri: "@DOWNLOAD_URL@/@NAME@.tar.gz"
      sha256: "@SHA256@"
      files:
        - {from: "@NAME@/bin/jobgate", to: .}
        - {from: "@NAME@/share/doc/jobgate/LICENSE", to: .}
        - {from: "@NAME@/share/doc/jobgate/third-party", to: .}
      bin: jobgate
