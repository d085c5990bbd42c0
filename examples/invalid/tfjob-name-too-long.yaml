# The name is legal, but the workers' Services, which add -worker-0 to it, are over 63 characters.
apiVersion: kubeflow.org/v1
kind: TFJob
metadata:
  name: two-tower-retrieval-weekly-refresh-with-hard-negative-mining
  labels: {team: ranking}
spec:
  tfReplicaSpecs:
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: tensorflow
              image: registry.example.com/ranking/two-tower:2.3.1
              command: [python, train.py]
