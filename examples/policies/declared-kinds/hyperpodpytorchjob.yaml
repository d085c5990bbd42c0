# Amazon SageMaker's HyperPodPyTorchJob: a list of named roles, which may be elastic.
apiVersion: jobgate.dev/v1alpha1
kind: JobKind
metadata:
  name: hyperpodpytorchjob
spec:
  group: sagemaker.amazonaws.com
  versions: [v1]
  kind: HyperPodPyTorchJob
  resource: hyperpodpytorchjobs
  roles:
    - {each: spec.replicaSpecs, replicas: replicas, maxReplicas: maxReplicas, template: template}
  deadline: spec.runPolicy.activeDeadlineSeconds
  ttl: spec.runPolicy.ttlSecondsAfterFinished
