# batch/v1 Job and CronJob. A Job's spec is in kubernetes.json.
definitions:
  BatchJob:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec: {$ref: JobSpec}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}

  CronJob:
    type: object
    required: [spec]
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec:
        type: object
        properties:
          schedule: {type: string}
          timeZone: {type: string}
          jobTemplate: {$ref: JobTemplateSpec}
          concurrencyPolicy: {type: string}
          startingDeadlineSeconds: {type: integer, format: int64}
          successfulJobsHistoryLimit: {type: integer, format: int32}
          failedJobsHistoryLimit: {type: integer, format: int32}
          suspend: {type: boolean}
      status: {type: object, x-kubernetes-preserve-unknown-fields: true}
