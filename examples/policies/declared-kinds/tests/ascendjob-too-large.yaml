# expect: deny policy/gpus
apiVersion: mindxdl.gitee.com/v1
kind: AscendJob
metadata:
  name: pretrain
  labels: {framework: pytorch}
spec:
  schedulerName: volcano
  replicaSpecs:
    Master:
      replicas: 1
      restartPolicy: Never
      template: &pod
        spec:
          containers:
            - name: ascend
              image: registry.example.com/language/pretrain:3.2
              resources:
                limits: {huawei.com/Ascend910: 8}
    Worker:
      replicas: 4
      restartPolicy: Never
      template: *pod
