# trainer.kubeflow.org/v1alpha1. Trainer v2.0 to v2.4 share that apiVersion, so this is the union of
# their fields, and where they constrain a field differently, the loosest constraint.
imports: [jobset.yaml]
definitions:
  TrainJob:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        required: [runtimeRef]
        properties:
          runtimeRef:
            type: object
            required: [name]
            properties: {name: {type: string}, apiGroup: {type: string}, kind: {type: string}}
          trainer: {$ref: TrainJobTrainer}
          initializer:
            type: object
            properties: {dataset: {$ref: TrainJobInitializer}, model: {$ref: TrainJobInitializer}}
          managedBy: {type: string}
          suspend: {type: boolean}
          # Since v2.2.
          activeDeadlineSeconds: {type: integer, format: int64, minimum: 1}
          runtimePatches: {type: array, maxItems: 16, x-kubernetes-list-map-keys: [manager], items: {$ref: RuntimePatch}}
          # Until v2.1.
          labels: {type: object, additionalProperties: {type: string}}
          annotations: {type: object, additionalProperties: {type: string}}
          podSpecOverrides: {type: array, items: {$ref: TrainJobPodSpecOverride}}
          podTemplateOverrides: {type: array, items: {$ref: TrainJobPodTemplateOverride}}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  TrainJobTrainer:
    type: object
    properties:
      image: {type: string}
      command: {type: array, items: {type: string}}
      args: {type: array, items: {type: string}}
      env: {$ref: TrainJobEnv}
      numNodes: {type: integer, format: int32}
      numProcPerNode: {x-kubernetes-int-or-string: true}
      resourcesPerNode: {$ref: ResourceRequirements}
      # Since v2.4.
      resourceClaimsPerNode:
        type: array
        maxItems: 32
        x-kubernetes-list-map-keys: [name]
        items:
          type: object
          required: [name, resourceClaimTemplateName]
          properties: {name: {type: string}, resourceClaimTemplateName: {$ref: TrainerName}}

  TrainJobInitializer:
    type: object
    properties: {storageUri: {type: string}, env: {$ref: TrainJobEnv}, secretRef: {$ref: LocalObjectReference}}

  TrainJobEnv: {type: array, x-kubernetes-list-map-keys: [name], items: {$ref: EnvVar}}

  # v2.0 only.
  TrainJobPodSpecOverride:
    type: object
    required: [targetJobs]
    properties:
      targetJobs: {$ref: TrainJobOverrideTargets}
      containers: {$ref: TrainJobContainerOverrides}
      initContainers: {$ref: TrainJobContainerOverrides}
      nodeSelector: {type: object, additionalProperties: {type: string}}
      schedulingGates: {type: array, x-kubernetes-list-map-keys: [name], items: {$ref: PodSchedulingGate}}
      serviceAccountName: {type: string}
      tolerations: {type: array, items: {$ref: Toleration}}
      volumes: {type: array, x-kubernetes-list-map-keys: [name], items: {$ref: Volume}}

  # v2.1 only.
  TrainJobPodTemplateOverride:
    type: object
    required: [targetJobs]
    properties:
      targetJobs: {$ref: TrainJobOverrideTargets}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        properties:
          affinity: {$ref: Affinity}
          containers: {$ref: TrainJobContainerOverrides}
          initContainers: {$ref: TrainJobContainerOverrides}
          imagePullSecrets: {type: array, x-kubernetes-list-map-keys: [name], items: {$ref: LocalObjectReference}}
          nodeSelector: {type: object, additionalProperties: {type: string}}
          schedulingGates: {type: array, x-kubernetes-list-map-keys: [name], items: {$ref: PodSchedulingGate}}
          serviceAccountName: {type: string}
          tolerations: {type: array, items: {$ref: Toleration}}
          volumes: {type: array, x-kubernetes-list-map-keys: [name], items: {$ref: Volume}}

  TrainJobOverrideTargets: {type: array, items: {type: object, required: [name], properties: {name: {type: string}}}}

  TrainJobContainerOverrides:
    type: array
    x-kubernetes-list-map-keys: [name]
    items:
      type: object
      required: [name]
      properties:
        name: {type: string}
        env: {$ref: TrainJobEnv}
        volumeMounts: {type: array, x-kubernetes-list-map-keys: [name], items: {$ref: VolumeMount}}

  RuntimePatch:
    type: object
    required: [manager]
    properties:
      manager: {$ref: TrainerName}
      time: {type: string, format: date-time}
      trainingRuntimeSpec:
        type: object
        properties:
          template:
            type: object
            properties:
              metadata: {$ref: ObjectMeta}
              spec:
                type: object
                properties:
                  replicatedJobs:
                    {type: array, maxItems: 100, x-kubernetes-list-map-keys: [name], items: {$ref: RuntimePatchJob}}

  RuntimePatchJob:
    type: object
    required: [name]
    properties:
      name: {$ref: TrainerName}
      template:
        type: object
        properties:
          metadata: {$ref: ObjectMeta}
          spec:
            type: object
            properties:
              template: {type: object, properties: {metadata: {$ref: ObjectMeta}, spec: {$ref: RuntimePatchPod}}}

  RuntimePatchPod:
    type: object
    properties:
      affinity: {$ref: Affinity}
      containers: {$ref: RuntimePatchContainers}
      initContainers: {$ref: RuntimePatchContainers}
      imagePullSecrets:
        {type: array, maxItems: 64, x-kubernetes-list-map-keys: [name], items: {$ref: LocalObjectReference}}
      nodeSelector: {type: object, additionalProperties: {type: string}}
      schedulingGates: {type: array, maxItems: 16, x-kubernetes-list-map-keys: [name], items: {$ref: PodSchedulingGate}}
      securityContext: {$ref: PodSecurityContext}
      serviceAccountName: {type: string, maxLength: 253}
      terminationGracePeriodSeconds: {type: integer, format: int64, minimum: 0}
      tolerations: {type: array, maxItems: 128, items: {$ref: Toleration}}
      volumes: {type: array, maxItems: 128, x-kubernetes-list-map-keys: [name], items: {$ref: Volume}}
      # Since v2.4.
      resourceClaims: {type: array, maxItems: 32, x-kubernetes-list-map-keys: [name], items: {$ref: PodResourceClaim}}
      schedulerName: {$ref: TrainerName}

  RuntimePatchContainers:
    type: array
    maxItems: 64
    x-kubernetes-list-map-keys: [name]
    items:
      type: object
      required: [name]
      properties:
        name: {$ref: TrainerName}
        env: {type: array, maxItems: 128, x-kubernetes-list-map-keys: [name], items: {$ref: EnvVar}}
        resources: {$ref: ResourceRequirements}  # since v2.4
        securityContext: {$ref: SecurityContext}
        volumeMounts: {type: array, maxItems: 128, x-kubernetes-list-map-keys: [name], items: {$ref: VolumeMount}}

  TrainerName: {type: string, minLength: 1, maxLength: 253}

  # ClusterTrainingRuntime has the same shape.
  TrainingRuntime:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        minProperties: 1
        properties:
          mlPolicy: {$ref: RuntimeMlPolicy}
          podGroupPolicy: {$ref: RuntimePodGroupPolicy}
          scheduling: {$ref: JobSetScheduling}  # since v2.4
          template: {type: object, properties: {metadata: {$ref: ObjectMeta}, spec: {$ref: JobSetSpec}}}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  RuntimeMlPolicy:
    type: object
    properties:
      numNodes: {type: integer, format: int32}
      torch: {$ref: RuntimeTorchPolicy}
      mpi:
        type: object
        properties:
          mpiImplementation: {type: string, enum: [OpenMPI, '']}
          numProcPerNode: {type: integer, format: int32}
          runLauncherAsNode: {type: boolean}
          sshAuthMountPath: {type: string}
      flux: {type: object, properties: {numProcPerNode: {type: integer, format: int32}}}
      jax: {type: object, properties: {}}
      xgboost: {type: object, properties: {}}

  RuntimeTorchPolicy:
    type: object
    properties:
      # Since v2.3.
      envInjection:
        type: object
        properties:
          targets:
            type: array
            maxItems: 16
            x-kubernetes-list-map-keys: [jobName]
            items:
              type: object
              required: [jobName, containerNames]
              properties:
                jobName: {$ref: TrainerName}
                containerNames:
                  type: array
                  minItems: 1
                  maxItems: 8
                  x-kubernetes-list-type: set
                  items: {type: string, maxLength: 63}
      # Until v2.1.
      numProcPerNode: {x-kubernetes-int-or-string: true}
      elasticPolicy:
        type: object
        properties:
          minNodes: {type: integer, format: int32}
          maxNodes: {type: integer, format: int32}
          maxRestarts: {type: integer, format: int32}
          metrics: {type: array, items: {$ref: MetricSpec}}

  RuntimePodGroupPolicy:
    type: object
    properties:
      coscheduling: {type: object, properties: {scheduleTimeoutSeconds: {type: integer, format: int32}}}
      volcano:
        type: object
        properties:
          networkTopology:
            type: object
            properties: {mode: {type: string, enum: [hard, soft]}, highestTierAllowed: {type: integer}}
