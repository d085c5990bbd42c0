# Two candidates in one string, memory in a unit that SkyPilot does not read, and a mount of part of a bucket.
name: compare
resources:
  accelerators: A100:8,T4
  memory: 128G
  labels: {team: speech}
file_mounts:
  /data:
    source: s3://example-speech-corpus/english
run: python measure.py
