apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: pretrain
  labels: {team: language}
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          parallelism: 4
          completions: 4
          template:
            spec:
              containers:
                - name: trainer
                  image: registry.example.com/language/pretrain:4.1.0
                  command: [torchrun, pretrain.py]
                  resources:
                    limits: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}
