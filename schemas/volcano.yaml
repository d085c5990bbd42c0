# batch.volcano.sh/v1alpha1 Job (Volcano v1.15).
definitions:
  VolcanoJob:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        properties:
          tasks: {type: array, minItems: 1, items: {$ref: VolcanoTask}}
          minAvailable: {type: integer, format: int32, minimum: 0}
          minSuccess: {type: integer, format: int32, minimum: 1}
          maxRetry: {type: integer, format: int32, minimum: 0}
          queue: {$ref: VolcanoObjectName}
          priorityClassName: {$ref: VolcanoObjectName}
          schedulerName: {type: string, maxLength: 63}
          plugins: {type: object, additionalProperties: {type: array, items: {type: string}}}
          policies: {type: array, items: {$ref: VolcanoPolicy}}
          volumes: {type: array, items: {$ref: VolcanoVolume}}
          networkTopology: {$ref: VolcanoNetworkTopology}
          runningEstimate: {type: string}
          ttlSecondsAfterFinished: {type: integer, format: int32, minimum: 0}
          scale: # Ours: manifests/volcano-scale/crd-patch.json adds it.
            type: object
            properties:
              replicas: {type: integer, format: int32, minimum: 0}
              applied: {type: integer, format: int32, minimum: 0}
              selector: {type: string}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  VolcanoTask:
    type: object
    properties:
      name: {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'}
      replicas: {type: integer, format: int32, minimum: 0}
      minAvailable: {type: integer, format: int32, minimum: 0}
      maxRetry: {type: integer, format: int32, minimum: 0}
      template: {$ref: PodTemplateSpec}
      policies: {type: array, items: {$ref: VolcanoPolicy}}
      topologyPolicy: {type: string, enum: [none, best-effort, restricted, single-numa-node]}
      dependsOn: {type: object, properties: {name: {type: array, items: {type: string}}, iteration: {type: string}}}
      partitionPolicy:
        type: object
        required: [partitionSize, totalPartitions]
        properties:
          partitionSize: {type: integer, format: int32, minimum: 1}
          totalPartitions: {type: integer, format: int32, minimum: 1}
          minPartitions: {type: integer, format: int32, minimum: 0}
          networkTopology: {$ref: VolcanoNetworkTopology}

  VolcanoPolicy:
    type: object
    properties:
      action: {type: string}
      event: {$ref: VolcanoEvent}
      events: {type: array, items: {$ref: VolcanoEvent}}
      exitCode: {type: integer, format: int32}
      timeout: {type: string}

  VolcanoEvent:
    type: string
    enum: ['*', PodPending, PodRunning, PodFailed, PodEvicted, Unknown, TaskCompleted, TaskFailed, OutOfSync,
           CommandIssued, JobUpdated]

  VolcanoVolume:
    type: object
    required: [mountPath]
    properties:
      mountPath: {type: string, minLength: 1, pattern: '^[^:]+$'}
      volumeClaim: {$ref: PersistentVolumeClaimSpec}
      volumeClaimName: {type: string, maxLength: 253}

  VolcanoNetworkTopology:
    type: object
    properties:
      mode: {type: string, enum: [hard, soft]}
      highestTierAllowed: {type: integer, minimum: 0}
      highestTierName: {type: string, maxLength: 253}

  VolcanoObjectName:
    type: string
    maxLength: 253
    pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
