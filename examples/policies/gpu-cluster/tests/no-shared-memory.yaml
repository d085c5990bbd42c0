# expect: deny custom/shared-memory
# namespace: vision
# namespace-labels: tier=gold
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: no-shared-memory
spec:
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: pytorch
              image: registry.example.com/train:1.4
              resources:
                limits: {nvidia.com/gpu: 8}
