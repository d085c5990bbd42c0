apiVersion: ray.io/v1
kind: RayService
metadata:
  name: reward-model
  labels: {team: language}
spec:
  serveConfigV2: |
    applications:
      - {name: reward, import_path: "reward:app"}
  rayClusterConfig:
    headGroupSpec:
      template:
        spec:
          containers:
            - name: ray
              image: registry.example.com/language/ray:2.52.0
              resources:
                limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
