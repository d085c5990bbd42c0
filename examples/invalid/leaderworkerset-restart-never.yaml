# The pods belong to StatefulSets, which take no restart policy but Always. The set is stored, and gets no pods.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: rollouts-restart-never
  labels: {team: language}
spec:
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      spec:
        restartPolicy: Never
        containers:
          - name: server
            image: registry.example.com/language/serve:0.9.2
