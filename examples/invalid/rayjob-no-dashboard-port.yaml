# The head lists a port, and so loses the usual ones. KubeRay starts the cluster, and never finds its dashboard.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: tune-no-dashboard
  labels: {team: language}
spec:
  entrypoint: python tune.py
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          containers:
            - name: ray
              image: registry.example.com/language/ray:2.52.0
              ports: [{name: tensorboard, containerPort: 6006}]
