# The master's Service copies every port, and is refused because one of several has no name.
apiVersion: kubeflow.org/v1
kind: XGBoostJob
metadata:
  name: churn-unnamed-port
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
              ports:
                - containerPort: 8080
