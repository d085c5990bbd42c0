# A JobKind document, which declares a kind of job in a policy's files or in a cluster.
definitions:
  JobKind:
    type: object
    required: [apiVersion, kind, metadata, spec]
    properties:
      apiVersion: {type: string, enum: [jobgate.dev/v1alpha1]}
      kind: {type: string, enum: [JobKind]}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        required: [group, versions, kind, resource, roles]
        properties:
          group: {type: string}
          versions: {type: array, minItems: 1, x-kubernetes-list-type: set, items: {type: string}}
          kind: {type: string}
          resource: {type: string}
          roles: {type: array, minItems: 1, maxItems: 32, items: {$ref: JobKindRole}}
          select: {type: string, enum: [All, Accelerators]}
          suspend: {type: string}
          queue: {type: string}
          priorityClass: {type: string}
          deadline: {type: string}
          ttl: {type: string}
          scale: {type: string}
          podLabel: {type: string}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  JobKindRole:
    type: object
    required: [template]
    properties:
      name: {type: string}
      each: {type: string}
      template: {type: string}
      replicas: {type: string}
      maxReplicas: {type: string}
      defaultReplicas: {type: integer, format: int32, minimum: 0}
      addedVolumes: {type: array, maxItems: 32, items: {type: string}}
