# leaderworkerset.x-k8s.io/v1 LeaderWorkerSet (v0.10).
definitions:
  LeaderWorkerSet:
    type: object
    required: [spec]
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec: {$ref: LeaderWorkerSetSpec}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  # The CRD also requires subdomainPolicy and the strategy's type, but the operator's mutator fills those in first.
  LeaderWorkerSetSpec:
    type: object
    required: [leaderWorkerTemplate]
    properties:
      replicas: {type: integer, format: int32, minimum: 0, maximum: 1000000}
      leaderWorkerTemplate: {$ref: LeaderWorkerTemplate}
      startupPolicy: {type: string, enum: [LeaderCreated, LeaderReady]}
      networkConfig: {type: object, properties: {subdomainPolicy: {type: string, enum: [Shared, UniquePerReplica]}}}
      rolloutStrategy:
        type: object
        properties:
          type: {type: string, enum: [RollingUpdate]}
          rollingUpdateConfiguration:
            type: object
            properties:
              maxSurge: {x-kubernetes-int-or-string: true}
              maxUnavailable: {x-kubernetes-int-or-string: true}
              partition: {type: integer, format: int32}

  LeaderWorkerTemplate:
    type: object
    required: [workerTemplate]
    properties:
      size: {type: integer, format: int32}
      leaderTemplate: {$ref: PodTemplateSpec}
      workerTemplate: {$ref: PodTemplateSpec}
      restartPolicy: {type: string, enum: [Default, RecreateGroupOnPodRestart, RecreateGroupAfterStart, None]}
      subGroupPolicy:
        type: object
        properties:
          subGroupPolicyType: {type: string, enum: [LeaderWorker, LeaderExcluded]}
          subGroupSize: {type: integer, format: int32}
      volumeClaimTemplates: {type: array, items: {$ref: PersistentVolumeClaim}}
      persistentVolumeClaimRetentionPolicy:
        type: object
        properties: {whenDeleted: {type: string}, whenScaled: {type: string}}
