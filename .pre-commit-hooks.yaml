- id: jobgate
  name: jobgate lint
  description: Refuses broken machine-learning jobs. Needs jobgate on PATH.
  entry: jobgate lint --only-jobs
  language: system
  files: \.(ya?ml|json)$
  # One run for all files, so that a TrainJob finds its runtime among them.
  require_serial: true
