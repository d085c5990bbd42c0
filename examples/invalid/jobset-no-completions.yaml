# JobSet makes its Jobs Indexed, and an Indexed Job with parallelism but no completions is refused.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: pretrain-no-completions
  labels: {team: language}
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          parallelism: 4
          template:
            spec:
              containers:
                - name: trainer
                  image: registry.example.com/language/pretrain:4.1.0
                  command: [torchrun, pretrain.py]
