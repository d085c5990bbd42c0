# A header, then tasks that `sky jobs launch` runs one after the other.
name: nightly-asr
---
name: transcode
resources:
  cpus: 16+
  labels: {team: speech}
run: python transcode.py
---
name: train
resources:
  labels: {team: speech}
  ordered:
    - {infra: k8s, accelerators: "A100:4"}
    - {infra: gcp, accelerators: "L4:8", use_spot: true}
run: python train.py
