# The benchmark's workload: a typical four-node job. After `kubectl apply`, its AdmissionReview has about 9 KB.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: speech-encoder
  labels:
    team: speech
spec:
  runPolicy:
    backoffLimit: 3
  pytorchReplicaSpecs:
    Master:
      replicas: 1
      restartPolicy: OnFailure
      template:
        metadata:
          labels:
            team: speech
          annotations:
            prometheus.io/scrape: "false"
        spec:
          nodeSelector:
            accelerator: h100
          tolerations:
          - key: nvidia.com/gpu
            operator: Exists
            effect: NoSchedule
          containers:
          - name: pytorch
            image: registry.example.com/speech/encoder:2.7.1
            command:
            - torchrun
            - pretrain.py
            args:
            - --steps=40000
            - --batch=256
            - --corpus=/corpus
            env:
            - name: NCCL_DEBUG
              value: WARN
            - name: OMP_NUM_THREADS
              value: "4"
            - name: LOG_LEVEL
              value: info
            - name: SEED
              value: "17"
            - name: PRECISION
              value: bf16
            - name: RUN_GROUP
              value: baseline
            ports:
            - name: pytorchjob-port
              containerPort: 23456
            resources:
              requests:
                cpu: "32"
                memory: 256Gi
                nvidia.com/gpu: 8
              limits:
                cpu: "32"
                memory: 256Gi
                nvidia.com/gpu: 8
            volumeMounts:
            - name: corpus
              mountPath: /corpus
            - name: shared-memory
              mountPath: /dev/shm
          volumes:
          - name: corpus
            persistentVolumeClaim:
              claimName: speech-corpus
          - name: shared-memory
            emptyDir:
              medium: Memory
    Worker:
      replicas: 3
      restartPolicy: OnFailure
      template:
        metadata:
          labels:
            team: speech
          annotations:
            prometheus.io/scrape: "false"
        spec:
          nodeSelector:
            accelerator: h100
          tolerations:
          - key: nvidia.com/gpu
            operator: Exists
            effect: NoSchedule
          containers:
          - name: pytorch
            image: registry.example.com/speech/encoder:2.7.1
            command:
            - torchrun
            - pretrain.py
            args:
            - --steps=40000
            - --batch=256
            - --corpus=/corpus
            env:
            - name: NCCL_DEBUG
              value: WARN
            - name: OMP_NUM_THREADS
              value: "4"
            - name: LOG_LEVEL
              value: info
            - name: SEED
              value: "17"
            - name: PRECISION
              value: bf16
            - name: RUN_GROUP
              value: baseline
            ports:
            - name: pytorchjob-port
              containerPort: 23456
            resources:
              requests:
                cpu: "32"
                memory: 256Gi
                nvidia.com/gpu: 8
              limits:
                cpu: "32"
                memory: 256Gi
                nvidia.com/gpu: 8
            volumeMounts:
            - name: corpus
              mountPath: /corpus
            - name: shared-memory
              mountPath: /dev/shm
          volumes:
          - name: corpus
            persistentVolumeClaim:
              claimName: speech-corpus
          - name: shared-memory
            emptyDir:
              medium: Memory
