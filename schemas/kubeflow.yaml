# The kubeflow.org/v1 jobs (training-operator v1.9) and MPIJob v2beta1 (mpi-operator v0.8).
definitions:
  TFJob:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        required: [tfReplicaSpecs]
        properties:
          tfReplicaSpecs: {$ref: KubeflowReplicaSpecs}
          runPolicy: {$ref: KubeflowRunPolicy}
          successPolicy: {type: string}
          enableDynamicWorker: {type: boolean}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  PyTorchJob:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        required: [pytorchReplicaSpecs]
        properties:
          pytorchReplicaSpecs: {$ref: KubeflowReplicaSpecs}
          runPolicy: {$ref: KubeflowRunPolicy}
          nprocPerNode: {type: string}
          elasticPolicy: {$ref: PyTorchElasticPolicy}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  XGBoostJob:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        required: [xgbReplicaSpecs]
        properties:
          xgbReplicaSpecs: {$ref: KubeflowReplicaSpecs}
          runPolicy: {$ref: KubeflowRunPolicy}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  PaddleJob:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        required: [paddleReplicaSpecs]
        properties:
          paddleReplicaSpecs: {$ref: KubeflowReplicaSpecs}
          runPolicy: {$ref: KubeflowRunPolicy}
          elasticPolicy: {$ref: PaddleElasticPolicy}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  JAXJob:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        required: [jaxReplicaSpecs]
        properties:
          jaxReplicaSpecs: {$ref: KubeflowReplicaSpecs}
          runPolicy: {$ref: KubeflowRunPolicy}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  MPIJobV1:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        required: [mpiReplicaSpecs]
        properties:
          mpiReplicaSpecs: {$ref: KubeflowReplicaSpecs}
          runPolicy: {$ref: KubeflowRunPolicy}
          slotsPerWorker: {type: integer, format: int32}
          mainContainer: {type: string}
          cleanPodPolicy: {type: string}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  MPIJobV2:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        required: [mpiReplicaSpecs]
        properties:
          mpiReplicaSpecs: {$ref: KubeflowReplicaSpecs}
          runPolicy: {$ref: KubeflowRunPolicy}
          slotsPerWorker: {type: integer, format: int32}
          mpiImplementation: {type: string, enum: [OpenMPI, Intel, MPICH]}
          launcherCreationPolicy: {type: string}
          runLauncherAsWorker: {type: boolean}
          sshAuthMountPath: {type: string}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  KubeflowReplicaSpecs:
    type: object
    additionalProperties:
      type: object
      properties:
        replicas: {type: integer, format: int32}
        restartPolicy: {type: string}
        template: {$ref: PodTemplateSpec}

  KubeflowRunPolicy:
    type: object
    properties:
      activeDeadlineSeconds: {type: integer, format: int64}
      backoffLimit: {type: integer, format: int32}
      cleanPodPolicy: {type: string}
      managedBy: {type: string}
      suspend: {type: boolean}
      ttlSecondsAfterFinished: {type: integer, format: int32}
      schedulingPolicy:
        type: object
        properties:
          minAvailable: {type: integer, format: int32}
          minResources: {type: object, additionalProperties: {x-kubernetes-int-or-string: true, format: quantity}}
          priorityClass: {type: string}
          queue: {type: string}
          scheduleTimeoutSeconds: {type: integer, format: int32}

  PyTorchElasticPolicy:
    type: object
    properties:
      minReplicas: {type: integer, format: int32}
      maxReplicas: {type: integer, format: int32}
      maxRestarts: {type: integer, format: int32}
      metrics: {type: array, items: {$ref: MetricSpec}}
      nProcPerNode: {type: integer, format: int32}
      rdzvBackend: {type: string}
      rdzvConf: {type: array, items: {type: object, properties: {key: {type: string}, value: {type: string}}}}
      rdzvHost: {type: string}
      rdzvId: {type: string}
      rdzvPort: {type: integer, format: int32}
      standalone: {type: boolean}

  PaddleElasticPolicy:
    type: object
    properties:
      minReplicas: {type: integer, format: int32}
      maxReplicas: {type: integer, format: int32}
      maxRestarts: {type: integer, format: int32}
      metrics: {type: array, items: {$ref: MetricSpec}}
