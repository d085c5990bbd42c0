# Two groups of one name delete each other's pods.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: notebooks-repeated-group
  labels: {team: language}
spec:
  headGroupSpec:
    template: &pod
      spec:
        containers:
          - name: ray
            image: registry.example.com/language/ray:2.52.0
  workerGroupSpecs:
    - {groupName: workers, replicas: 2, template: *pod}
    - {groupName: workers, replicas: 4, template: *pod}
