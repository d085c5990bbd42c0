# Written by `jobgate snapshot -n speech` of release 0.1.0.
apiVersion: jobgate.dev/v1alpha1
complete:
- pytorchjobs.kubeflow.org
- tfjobs.kubeflow.org
- xgboostjobs.kubeflow.org
- paddlejobs.kubeflow.org
- jaxjobs.kubeflow.org
- mpijobs.kubeflow.org
- tfjobs.tensorflow.org
- jobs.batch.volcano.sh
- trainjobs.trainer.kubeflow.org
- jobsets.jobset.x-k8s.io
- rayjobs.ray.io
- rayclusters.ray.io
- rayservices.ray.io
- jobs.batch
- cronjobs.batch
- leaderworkersets.leaderworkerset.x-k8s.io
- nodes
- limitranges
- resourcequotas
- serviceaccounts
- persistentvolumeclaims
- priorityclasses.scheduling.k8s.io
- runtimeclasses.node.k8s.io
- deviceclasses.resource.k8s.io
- queues.scheduling.volcano.sh
- trainingruntimes.trainer.kubeflow.org
- clustertrainingruntimes.trainer.kubeflow.org
- pods
- statefulsets.apps
- events
items:
- apiVersion: kubeflow.org/v1
  kind: PyTorchJob
  metadata:
    creationTimestamp: "2027-01-02T09:34:50Z"
    generation: 1
    labels:
      team: vision
    name: asr
    namespace: speech
    resourceVersion: "287"
    uid: 2834464c-7747-4b3c-9a0b-2aab64f3e2a4
  spec:
    pytorchReplicaSpecs:
      Master:
        replicas: 1
        template:
          spec:
            containers:
            - command:
              - torchrun
              - train.py
              image: registry.example.com/vision/resnet:2.5.1
              name: pytorch
              resources:
                limits:
                  cpu: 8
                  memory: 32Gi
                  nvidia.com/gpu: 1
      Worker:
        replicas: 1
        template:
          spec:
            containers:
            - command:
              - torchrun
              - train.py
              env:
              - name: A
              envFrom:
              - secretRef:
                  name: hub
              image: registry.example.com/vision/resnet:2.5.1
              name: pytorch
              resources:
                limits:
                  cpu: 8
                  memory: 32Gi
                  nvidia.com/gpu: 1
  status:
    conditions:
    - reason: PyTorchJobCreated
      status: "True"
      type: Created
- apiVersion: v1
  kind: Namespace
  metadata:
    labels:
      kubernetes.io/metadata.name: speech
    name: speech
- apiVersion: v1
  kind: Node
  metadata:
    labels:
      kubernetes.io/hostname: gpu-0
    name: gpu-0
  spec: {}
  status:
    allocatable:
      cpu: "128"
      ephemeral-storage: 1Ti
      memory: 1Ti
      nvidia.com/gpu: "8"
      pods: "110"
    capacity:
      cpu: "128"
      ephemeral-storage: 1Ti
      memory: 1Ti
      nvidia.com/gpu: "8"
      pods: "110"
- apiVersion: v1
  kind: ResourceQuota
  metadata:
    name: team
    namespace: speech
  spec:
    hard:
      requests.nvidia.com/gpu: "8"
- apiVersion: v1
  kind: ServiceAccount
  metadata:
    name: default
    namespace: speech
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: system-cluster-critical
  preemptionPolicy: PreemptLowerPriority
  value: 2000000000
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: system-node-critical
  preemptionPolicy: PreemptLowerPriority
  value: 2000001000
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2027-01-02T09:34:50Z"
    labels:
      training.kubeflow.org/job-name: asr
      training.kubeflow.org/replica-type: master
    name: asr-master-0
    namespace: speech
    ownerReferences:
    - apiVersion: kubeflow.org/v1
      controller: true
      kind: PyTorchJob
      name: asr
      uid: 2834464c-7747-4b3c-9a0b-2aab64f3e2a4
    uid: 5bd5fb9f-e080-476b-8b09-28c48609736e
  spec:
    containers:
    - image: registry.example.com/vision/resnet:2.5.1
      name: pytorch
      resources:
        limits:
          cpu: "8"
          memory: 32Gi
          nvidia.com/gpu: "1"
        requests:
          cpu: "8"
          memory: 32Gi
          nvidia.com/gpu: "1"
    nodeName: gpu-0
    schedulerName: default-scheduler
  status:
    containerStatuses:
    - image: ""
      lastState: {}
      name: pytorch
      restartCount: 0
      state:
        waiting:
          message: secret "hub" not found
          reason: CreateContainerConfigError
    phase: Pending
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2027-01-02T09:34:50Z"
    labels:
      training.kubeflow.org/job-name: asr
      training.kubeflow.org/replica-type: worker
    name: asr-worker-0
    namespace: speech
    ownerReferences:
    - apiVersion: kubeflow.org/v1
      controller: true
      kind: PyTorchJob
      name: asr
      uid: 2834464c-7747-4b3c-9a0b-2aab64f3e2a4
    uid: 6738b49d-8775-45d3-a146-e2dc8356f1b6
  spec:
    containers:
    - image: registry.example.com/vision/resnet:2.5.1
      name: pytorch
      resources:
        limits:
          cpu: "8"
          memory: 32Gi
          nvidia.com/gpu: "1"
        requests:
          cpu: "8"
          memory: 32Gi
          nvidia.com/gpu: "1"
    nodeName: gpu-0
    schedulerName: default-scheduler
  status:
    containerStatuses:
    - image: ""
      lastState: {}
      name: pytorch
      restartCount: 0
      state:
        waiting:
          message: secret "hub" not found
          reason: CreateContainerConfigError
    phase: Pending
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: trainjobs.trainer.kubeflow.org
  spec:
    versions:
    - name: v1alpha1
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: trainingruntimes.trainer.kubeflow.org
  spec:
    versions:
    - name: v1alpha1
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: clustertrainingruntimes.trainer.kubeflow.org
  spec:
    versions:
    - name: v1alpha1
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: jobsets.jobset.x-k8s.io
  spec:
    versions:
    - name: v1alpha2
kind: Snapshot
kubernetesVersion: "1.34"
namespaces:
- speech
