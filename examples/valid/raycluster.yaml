apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: notebooks
  labels: {team: language}
spec:
  enableInTreeAutoscaling: true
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
      minReplicas: 1
      maxReplicas: 4
      template:
        spec:
          containers:
            - name: ray
              image: registry.example.com/language/ray:2.52.0
              resources:
                limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
