# Huawei MindCluster's AscendJob: a map of roles, as in a PyTorchJob.
apiVersion: jobgate.dev/v1alpha1
kind: JobKind
metadata:
  name: ascendjob
spec:
  group: mindxdl.gitee.com
  versions: [v1]
  kind: AscendJob
  resource: ascendjobs
  roles:
    - {each: spec.replicaSpecs, replicas: replicas, template: template}
  suspend: spec.runPolicy.suspend
  queue: spec.runPolicy.schedulingPolicy.queue
  priorityClass: spec.runPolicy.schedulingPolicy.priorityClass
  deadline: spec.runPolicy.activeDeadlineSeconds
  ttl: spec.runPolicy.ttlSecondsAfterFinished
