apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: rollouts
  labels: {team: language}
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      spec:
        containers:
          - name: server
            image: registry.example.com/language/serve:0.9.2
            resources:
              limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
