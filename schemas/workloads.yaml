# Pod, and the kinds of apps/v1 and v1 that keep pods running. A pod's spec is in kubernetes.json.
definitions:
  Pod:
    type: object
    required: [spec]
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec: {$ref: PodSpec}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  Deployment:
    type: object
    required: [spec]
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        properties:
          replicas: {type: integer, format: int32, minimum: 0}
          selector: {$ref: LabelSelector}
          template: {$ref: PodTemplateSpec}
          minReadySeconds: {type: integer, format: int32, minimum: 0}
          revisionHistoryLimit: {type: integer, format: int32}
          strategy: {$ref: RolloutStrategy}
          paused: {type: boolean}
          progressDeadlineSeconds: {type: integer, format: int32}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  StatefulSet:
    type: object
    required: [spec]
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        properties:
          replicas: {type: integer, format: int32, minimum: 0}
          selector: {$ref: LabelSelector}
          template: {$ref: PodTemplateSpec}
          minReadySeconds: {type: integer, format: int32, minimum: 0}
          revisionHistoryLimit: {type: integer, format: int32}
          serviceName: {type: string}
          podManagementPolicy: {type: string}
          updateStrategy: {$ref: RolloutStrategy}
          volumeClaimTemplates: {type: array, items: {$ref: PersistentVolumeClaim}}
          persistentVolumeClaimRetentionPolicy:
            type: object
            properties: {whenDeleted: {type: string}, whenScaled: {type: string}}
          ordinals: {type: object, properties: {start: {type: integer, format: int32, minimum: 0}}}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  DaemonSet:
    type: object
    required: [spec]
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        properties:
          selector: {$ref: LabelSelector}
          template: {$ref: PodTemplateSpec}
          minReadySeconds: {type: integer, format: int32, minimum: 0}
          revisionHistoryLimit: {type: integer, format: int32}
          updateStrategy: {$ref: RolloutStrategy}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  ReplicaSet:
    type: object
    required: [spec]
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        properties:
          replicas: {type: integer, format: int32, minimum: 0}
          selector: {$ref: LabelSelector}
          template: {$ref: PodTemplateSpec}
          minReadySeconds: {type: integer, format: int32, minimum: 0}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  ReplicationController:
    type: object
    required: [spec]
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        properties:
          replicas: {type: integer, format: int32, minimum: 0}
          selector: {type: object, additionalProperties: {type: string}}
          template: {$ref: PodTemplateSpec}
          minReadySeconds: {type: integer, format: int32, minimum: 0}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  RolloutStrategy:
    type: object
    properties:
      type: {type: string}
      rollingUpdate:
        type: object
        properties:
          maxSurge: {x-kubernetes-int-or-string: true}
          maxUnavailable: {x-kubernetes-int-or-string: true}
          partition: {type: integer, format: int32, minimum: 0}
