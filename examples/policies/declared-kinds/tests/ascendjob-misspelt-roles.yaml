# expect: warn declared/roles
apiVersion: mindxdl.gitee.com/v1
kind: AscendJob
metadata:
  name: pretrain
spec:
  replicaSpec:
    Master:
      template:
        spec:
          containers: [{name: ascend, image: "registry.example.com/language/pretrain:3.2"}]
