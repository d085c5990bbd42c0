apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: tune
  labels: {team: language}
spec:
  entrypoint: python tune.py
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          containers:
            - name: ray
              image: registry.example.com/language/ray:2.52.0
              resources:
                limits: {cpu: 4, memory: 16Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        template:
          spec:
            containers:
              - name: ray
                image: registry.example.com/language/ray:2.52.0
                resources:
                  limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 2}
