# The YAML inside serveConfigV2 has an unclosed list, so the service never becomes ready.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: reward-model-bad-config
  labels: {team: language}
spec:
  serveConfigV2: |
    applications: [{name: reward}
  rayClusterConfig:
    headGroupSpec:
      template:
        spec:
          containers:
            - name: ray
              image: registry.example.com/language/ray:2.52.0
