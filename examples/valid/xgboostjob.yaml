apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  name: churn
  labels: {team: risk}
spec:
  xgbReplicaSpecs:
    Master:
      replicas: 1
      template:
        spec:
          containers:
            - name: xgboost
              image: registry.example.com/risk/churn:3.0.2
              command: [python, train.py]
              resources:
                limits: {cpu: 4, memory: 16Gi}
    Worker:
      replicas: 2
      template:
        spec:
          containers:
            - name: xgboost
              image: registry.example.com/risk/churn:3.0.2
              command: [python, train.py]
              resources:
                limits: {cpu: 4, memory: 16Gi}
