apiVersion: v2
name: jobgate
description: An admission webhook that says what is wrong with a machine-learning training job, where, and how to fix it.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
keywords: [admission, kubeflow, volcano, kueue, gpu]
