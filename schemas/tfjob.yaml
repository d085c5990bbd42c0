# tensorflow.org/v1alpha1 TfJob, as the operator of December 2017 decoded it. Its CRD has no schema.
definitions:
  TfJob2017:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        properties:
          replicaSpecs: {type: array, items: {$ref: TfJob2017Replica}}
          tensorboard:
            type: object
            properties:
              logDir: {type: string}
              serviceType: {type: string}
              volumes: {type: array, items: {$ref: Volume}}
              volumeMounts: {type: array, items: {$ref: VolumeMount}}
          terminationPolicy:
            type: object
            properties:
              chief: {type: object, properties: {replicaName: {type: string}, replicaIndex: {type: integer}}}
          tfImage: {type: string}
          RuntimeId: {type: string}  # written by the operator
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  TfJob2017Replica:
    type: object
    properties:
      tfReplicaType: {type: string}
      replicas: {type: integer, format: int32}
      tfPort: {type: integer, format: int32}
      template: {$ref: PodTemplateSpec}
      IsDefaultPS: {type: boolean}  # written by the operator
