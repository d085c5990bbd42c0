- id: jobgate
  name: jobgate lint
  description: Refuses broken machine-learning jobs. Downloads jobgate if it is not on PATH.
  entry: release/pre-commit.sh
  language: script
  files: \.(ya?ml|json)$
  # One run for all files, so that a TrainJob finds its runtime among them.
  require_serial: true
