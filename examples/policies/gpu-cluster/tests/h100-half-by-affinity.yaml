# expect: deny custom/whole-h100-nodes
# namespace: vision
# namespace-labels: tier=gold
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: h100-half-by-affinity
spec:
  tasks:
    - name: worker
      replicas: 2
      template:
        spec:
          restartPolicy: Never
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - matchExpressions:
                      - {key: nvidia.com/gpu.product, operator: In, values: [NVIDIA-A100-SXM4-80GB, NVIDIA-H100-80GB-HBM3]}
          containers:
            - name: pytorch
              image: registry.example.com/train:1.4
              resources:
                limits: {nvidia.com/gpu: 4, rdma/ib: 1}
              volumeMounts: [{name: shm, mountPath: /dev/shm}]
          volumes: [{name: shm, emptyDir: {medium: Memory}}]
