apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: asr}
spec:
  pytorchReplicaSpecs:
    Worker:
      replicas: 2
      restartPolicy: OnError
      template:
        spec:
          volumes: [{name: node, hostPath: {path: /data/CANARY-path}}]
          containers:
            - name: pytorch
              image: https://bob:CANARY-image@registry.example.com/a:1
              args: --wandb-key CANARY0123456789abcdef
              env: [{name: WANDB_API_KEY=CANARY1123456789abcdef}, {name: PIN, value: 83749201}]
              securityContext: {capabilities: {add: [IPC_LOCK]}}
              resources: {limits: {cpu: 13, memory: 256Gi, nvidia.com/gpu: 1}}
            - name: side
              image: registry.example.com/a:1
              command: [sh, -c, "wandb login CANARY2123456789abcdef; torchrun --nnodes=9 a.py"]
---
apiVersion: kubeflow.org/v1
kind: JAXJob
metadata: {name: KEY=CANARY-name}
spec:
  jaxReplicaSpecs:
    Worker:
      template:
        spec:
          containers: [{name: jax, image: "registry.example.com/a:1"}]
