# jobset.x-k8s.io/v1alpha2 JobSet (v0.12 and v0.13). Training runtimes embed JobSetSpec.
definitions:
  JobSet:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec: {$ref: JobSetSpec}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  JobSetSpec:
    type: object
    properties:
      replicatedJobs: {type: array, x-kubernetes-list-map-keys: [name], items: {$ref: JobSetReplicatedJob}}
      coordinator:
        type: object
        required: [replicatedJob]
        properties: {replicatedJob: {type: string}, jobIndex: {type: integer}, podIndex: {type: integer}}
      network:
        type: object
        properties:
          enableDNSHostnames: {type: boolean}
          publishNotReadyAddresses: {type: boolean}
          subdomain: {type: string}
      startupPolicy:
        type: object
        required: [startupPolicyOrder]
        properties: {startupPolicyOrder: {type: string, enum: [AnyOrder, InOrder]}}
      successPolicy:
        type: object
        required: [operator]
        properties:
          operator: {type: string, enum: [All, Any]}
          targetReplicatedJobs: {type: array, items: {type: string}}
      failurePolicy:
        type: object
        properties:
          maxRestarts: {type: integer, format: int32}
          restartStrategy: {type: string, enum: [Recreate, BlockingRecreate, InPlaceRestart]}
          rules: {type: array, items: {$ref: JobSetFailureRule}}
      volumeClaimPolicies: {type: array, maxItems: 50, items: {$ref: JobSetVolumeClaimPolicy}}
      managedBy: {type: string}
      suspend: {type: boolean}
      ttlSecondsAfterFinished: {type: integer, format: int32, minimum: 0}
      # Since v0.13.
      activeDeadlineSeconds: {type: integer, format: int64, minimum: 1}
      scheduling: {$ref: JobSetScheduling}

  JobSetScheduling:
    type: object
    properties:
      schedulingPolicy: {$ref: JobSetGroupPolicy}
      schedulingConstraints: {$ref: JobSetGroupConstraints}
      disruptionMode: {$ref: JobSetGroupDisruption}
      replicatedJobs: {type: array, maxItems: 50, items: {$ref: JobSetGroup}}

  JobSetGroup:
    type: object
    required: [targetReplicatedJobs]
    properties:
      targetReplicatedJobs: {type: array, minItems: 1, maxItems: 50, x-kubernetes-list-type: set, items: {type: string}}
      schedulingPolicy: {$ref: JobSetGroupPolicy}
      schedulingConstraints: {$ref: JobSetGroupConstraints}
      disruptionMode: {$ref: JobSetGroupDisruption}
      job:
        type: object
        properties:
          schedulingPolicy:
            type: object
            properties:
              basic: {type: object, properties: {}}
              gang: {type: object, properties: {minCount: {type: integer, format: int32}}}
          schedulingConstraints: {$ref: JobSetGroupConstraints}
          disruptionMode: {$ref: JobSetGroupDisruption}
          resourceClaims: {type: array, maxItems: 4, items: {$ref: PodResourceClaim}}

  JobSetGroupPolicy:
    type: object
    properties:
      basic: {type: object, properties: {}}
      gang: {type: object, properties: {minGroupCount: {type: integer, format: int32}}}

  JobSetGroupConstraints:
    type: object
    properties: {topology: {type: array, items: {type: object, required: [key], properties: {key: {type: string}}}}}

  JobSetGroupDisruption:
    type: object
    properties: {single: {type: object, properties: {}}, all: {type: object, properties: {}}}

  JobSetReplicatedJob:
    type: object
    required: [name, template]
    properties:
      name: {type: string}
      groupName: {type: string}
      replicas: {type: integer, format: int32}
      template: {$ref: JobTemplateSpec}
      dependsOn:
        type: array
        maxItems: 5
        x-kubernetes-list-map-keys: [name]
        items:
          type: object
          required: [name, status]
          properties: {name: {type: string}, status: {type: string, enum: [Ready, Complete]}}

  JobSetFailureRule:
    type: object
    required: [action]  # the CRD also requires a name, but JobSet's webhook fills that in first
    properties:
      name: {type: string}
      action:
        type: string
        enum: [FailJobSet, RestartJobSet, RestartJobSetAndIgnoreMaxRestarts, RestartJob, RestartJobAndIgnoreMaxRestarts]
      onJobFailureReasons: {type: array, items: {type: string}}
      onJobFailureMessagePatterns: {type: array, items: {type: string}}
      targetReplicatedJobs: {type: array, items: {type: string}}

  JobSetVolumeClaimPolicy:
    type: object
    properties:
      templates: {type: array, maxItems: 50, items: {$ref: PersistentVolumeClaim}}
      retentionPolicy: {type: object, properties: {whenDeleted: {type: string, enum: [Delete, Retain]}}}
