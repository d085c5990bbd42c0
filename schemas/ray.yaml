# ray.io/v1 RayCluster, RayJob and RayService (KubeRay v1.7).
definitions:
  RayCluster:
    type: object
    required: [spec]
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec: {$ref: RayClusterSpec}
      status: {$ref: RayAnyFields}

  RayJob:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec: {$ref: RayJobSpec}
      status: {$ref: RayAnyFields}

  RayService:
    type: object
    required: [spec]
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      spec: {$ref: RayServiceSpec}
      status: {$ref: RayAnyFields}

  RayAnyFields: {type: object, x-kubernetes-preserve-unknown-fields: true}
  RayStringMap: {type: object, additionalProperties: {type: string}}
  RayStringList: {type: array, items: {type: string}}
  RayInt32: {type: integer, format: int32}

  RayClusterSpec:
    type: object
    required: [headGroupSpec]
    properties:
      headGroupSpec: {$ref: RayHeadGroup}
      workerGroupSpecs: {type: array, items: {$ref: RayWorkerGroup}}
      rayVersion: {type: string}
      suspend: {type: boolean}
      managedBy: {type: string}
      enableInTreeAutoscaling: {type: boolean}
      autoscalerOptions: {$ref: RayAutoscalerOptions}
      headServiceAnnotations: {$ref: RayStringMap}
      gcsFaultToleranceOptions: {$ref: RayFaultTolerance}
      authOptions:
        type: object
        properties:
          mode: {type: string, enum: [disabled, token]}
          secretName: {type: string}
          enableK8sTokenAuth: {type: boolean}
      historyServerOptions:
        type: object
        properties:
          collectorOptions:
            type: object
            properties:
              image: {type: string}
              imagePullPolicy: {type: string}
              env: {type: array, items: {$ref: EnvVar}}
              resources: {$ref: ResourceRequirements}
      networkPolicy:
        type: object
        properties:
          mode: {type: string, enum: [DenyAll, DenyAllIngress, DenyAllEgress]}
          head: {$ref: RayTrafficRules}
          worker: {$ref: RayTrafficRules}
          workerGroups:
            type: array
            x-kubernetes-list-map-keys: [groupName]
            items:
              type: object
              required: [groupName]
              properties:
                groupName: {type: string}
                ingressRules: {type: array, items: {$ref: RayAnyFields}}
                egressRules: {type: array, items: {$ref: RayAnyFields}}
      tlsOptions: {type: object, properties: {enabled: {type: boolean}}}
      upgradeStrategy: {type: object, properties: {type: {type: string, enum: [Recreate, None]}}}

  RayHeadGroup:
    type: object
    required: [template]
    properties:
      template: {$ref: PodTemplateSpec}
      rayStartParams: {$ref: RayStringMap}
      resources: {$ref: RayStringMap}
      labels: {$ref: RayStringMap}
      serviceType: {type: string}
      headService: {$ref: RayKubernetesService}
      enableIngress: {type: boolean}
      ingressOptions:
        type: object
        properties:
          host: {type: string}
          path: {type: string}
          pathType: {type: string, enum: [Exact, Prefix, ImplementationSpecific]}
          tls:
            type: array
            items: {type: object, properties: {hosts: {$ref: RayStringList}, secretName: {type: string}}}

  RayWorkerGroup:
    type: object
    required: [groupName, template]
    properties:
      groupName: {type: string}
      template: {$ref: PodTemplateSpec}
      replicas: {$ref: RayInt32}
      minReplicas: {$ref: RayInt32}
      maxReplicas: {$ref: RayInt32}
      numOfHosts: {$ref: RayInt32}
      rayStartParams: {$ref: RayStringMap}
      resources: {$ref: RayStringMap}
      labels: {$ref: RayStringMap}
      idleTimeoutSeconds: {$ref: RayInt32}
      priority: {$ref: RayInt32}
      suspend: {type: boolean}
      scaleStrategy: {type: object, properties: {workersToDelete: {$ref: RayStringList}}}

  RayAutoscalerOptions:
    type: object
    properties:
      version: {type: string, enum: [v1, v2]}
      upscalingMode: {type: string, enum: [Default, Aggressive, Conservative]}
      idleTimeoutSeconds: {$ref: RayInt32}
      image: {type: string}
      imagePullPolicy: {type: string}
      command: {$ref: RayStringList}
      args: {$ref: RayStringList}
      env: {type: array, items: {$ref: EnvVar}}
      envFrom: {type: array, items: {$ref: EnvFromSource}}
      resources: {$ref: ResourceRequirements}
      securityContext: {$ref: SecurityContext}
      volumeMounts: {type: array, items: {$ref: VolumeMount}}

  RayFaultTolerance:
    type: object
    properties:
      backend: {type: string, enum: [redis, rocksdb]}
      redisAddress: {type: string}
      redisUsername: {$ref: RayCredential}
      redisPassword: {$ref: RayCredential}
      externalStorageNamespace: {type: string}
      storage:
        type: object
        properties:
          claimName: {type: string}
          size: {x-kubernetes-int-or-string: true, format: quantity}
          storageClassName: {type: string}
          accessModes: {$ref: RayStringList}
          subPath: {type: string}
          deletionPolicy: {type: string, enum: [DeleteWithCluster, Retain]}

  RayCredential: {type: object, properties: {value: {type: string}, valueFrom: {$ref: EnvVarSource}}}

  RayTrafficRules:
    type: object
    properties:
      ingressRules: {type: array, items: {$ref: RayAnyFields}}
      egressRules: {type: array, items: {$ref: RayAnyFields}}

  RayKubernetesService:
    type: object
    properties:
      apiVersion: {type: string}
      kind: {type: string}
      metadata: {$ref: ObjectMeta}
      status: {$ref: RayAnyFields}
      spec:
        type: object
        x-kubernetes-preserve-unknown-fields: true
        properties:
          type: {type: string}
          ports:
            type: array
            items:
              type: object
              required: [port]
              properties:
                name: {type: string}
                port: {$ref: RayInt32}
                nodePort: {$ref: RayInt32}
                targetPort: {x-kubernetes-int-or-string: true}
                protocol: {type: string}
                appProtocol: {type: string}

  RayJobSpec:
    type: object
    properties:
      rayClusterSpec: {$ref: RayClusterSpec}
      clusterSelector: {$ref: RayStringMap}
      entrypoint: {type: string}
      entrypointNumCpus: {type: number}
      entrypointNumGpus: {type: number}
      entrypointResources: {type: string}
      runtimeEnvYAML: {type: string}
      metadata: {$ref: RayStringMap}
      jobId: {type: string}
      submissionMode: {type: string}
      submitterPodTemplate: {$ref: PodTemplateSpec}
      submitterConfig: {type: object, properties: {backoffLimit: {$ref: RayInt32}}}
      backoffLimit: {$ref: RayInt32}
      activeDeadlineSeconds: {$ref: RayInt32}
      preRunningDeadlineSeconds: {type: integer, format: int32, minimum: 1}
      shutdownAfterJobFinishes: {type: boolean}
      ttlSecondsAfterFinished: {$ref: RayInt32}
      suspend: {type: boolean}
      managedBy: {type: string}
      deletionStrategy:
        type: object
        properties:
          onSuccess: {type: object, properties: {policy: {$ref: RayDeletionPolicy}}}
          onFailure: {type: object, properties: {policy: {$ref: RayDeletionPolicy}}}
          deletionRules:
            type: array
            minItems: 1
            items:
              type: object
              required: [condition, policy]
              properties:
                policy: {$ref: RayDeletionPolicy}
                condition:
                  type: object
                  properties:
                    jobStatus: {type: string, enum: [SUCCEEDED, FAILED]}
                    jobDeploymentStatus: {type: string, enum: [Failed]}
                    ttlSeconds: {type: integer, format: int32, minimum: 0}

  RayDeletionPolicy: {type: string, enum: [DeleteCluster, DeleteWorkers, DeleteSelf, DeleteNone]}

  RayServiceSpec:
    type: object
    required: [rayClusterConfig]
    properties:
      rayClusterConfig: {$ref: RayClusterSpec}
      serveConfigV2: {type: string}
      serveService: {$ref: RayKubernetesService}
      excludeHeadPodFromServeSvc: {type: boolean}
      rayClusterDeletionDelaySeconds: {type: integer, format: int32, minimum: 0}
      deploymentUnhealthySecondThreshold: {$ref: RayInt32}
      serviceUnhealthySecondThreshold: {$ref: RayInt32}
      suspend: {type: boolean}
      managedBy: {type: string}
      upgradeStrategy:
        type: object
        properties:
          type: {type: string}
          clusterUpgradeOptions:
            type: object
            required: [gatewayClassName, intervalSeconds, stepSizePercent]
            properties:
              gatewayClassName: {type: string}
              intervalSeconds: {$ref: RayInt32}
              stepSizePercent: {$ref: RayInt32}
              maxSurgePercent: {$ref: RayInt32}
