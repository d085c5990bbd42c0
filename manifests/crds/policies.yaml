# Written by `jobgate manifests crds`, from schemas/policy.schema.json and job_kind.yaml.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policies.jobgate.dev
spec:
  group: jobgate.dev
  names:
    categories:
    - jobgate
    kind: Policy
    plural: policies
    singular: policy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              accelerators:
                description: Adds to the accelerators that are built in, for every job of the cluster.
                properties:
                  deviceClasses:
                    description: Each device of these counts as a GPU.
                    items:
                      minLength: 1
                      type: string
                    minItems: 1
                    type: array
                  ignore:
                    description: Resources and device classes that are no accelerators.
                    items:
                      minLength: 1
                      type: string
                    minItems: 1
                    type: array
                  resources:
                    description: Each unit of these counts as a GPU.
                    items:
                      minLength: 1
                      type: string
                    minItems: 1
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              action:
                description: What breaking this policy's own requirements leads to.
                enum:
                - Deny
                - MarkFailed
                - Warn
                - Audit
                type: string
              allowedAccelerators:
                description: For SkyPilot tasks, such as A100.
                items:
                  minLength: 1
                  type: string
                minItems: 1
                type: array
              allowedPriorityClasses:
                description: Globs.
                items:
                  minLength: 1
                  type: string
                minItems: 1
                type: array
              allowedQueues:
                description: Globs. Jobs must then name a queue.
                items:
                  minLength: 1
                  type: string
                minItems: 1
                type: array
              allowedRegistries:
                description: Hosts (globs), each with an optional path.
                items:
                  minLength: 1
                  type: string
                minItems: 1
                type: array
              cluster:
                properties:
                  fixedNodes:
                    description: No node will come but from nodePools and Karpenter's NodePools, so a job that fits none has an error.
                    type: boolean
                  nodePools:
                    description: The pools of an autoscaler that no API shows.
                    items:
                      properties:
                        allocatable:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          description: Of one node. It has no device that is left out, and any amount of all else.
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          description: The nodes that have them all are the pool's.
                          type: object
                        maxNodes:
                          description: 'With those that it has. Default: no limit.'
                          minimum: 0
                          type: integer
                        name:
                          minLength: 1
                          type: string
                        taints:
                          items:
                            properties:
                              effect:
                                enum:
                                - NoSchedule
                                - PreferNoSchedule
                                - NoExecute
                                type: string
                              key:
                                minLength: 1
                                type: string
                              value:
                                type: string
                            required:
                            - key
                            - effect
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              custom:
                items:
                  properties:
                    expression:
                      description: CEL that must be true of each target.
                      minLength: 1
                      type: string
                    fix:
                      minLength: 1
                      type: string
                    message:
                      minLength: 1
                      type: string
                    messageExpression:
                      description: CEL that gives the message.
                      minLength: 1
                      type: string
                    name:
                      description: The rule's id is custom/NAME.
                      minLength: 1
                      type: string
                    schema:
                      description: JSON Schema (draft 7) that each target must meet.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    severity:
                      enum:
                      - error
                      - warning
                      type: string
                    target:
                      enum:
                      - object
                      - role
                      - pod
                      - container
                      type: string
                  required:
                  - name
                  - fix
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              defaults:
                description: Written only where the job gives nothing. A text may hold ${namespace.name} or ${namespace.labels.KEY}.
                properties:
                  activeDeadlineSeconds:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  autostopMinutes:
                    description: Stops an idle SkyPilot cluster, where that keeps its data.
                    minimum: 0
                    type: integer
                  deleteIdleClusters:
                    description: Lets autostopMinutes delete any other idle cluster, with its disk.
                    type: boolean
                  env:
                    additionalProperties:
                      type: string
                    type: object
                  gpuPods:
                    properties:
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                      tolerations:
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              type: integer
                            value:
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  imagePullSecrets:
                    items:
                      minLength: 1
                      type: string
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                  queue:
                    minLength: 1
                    type: string
                  sharedMemory:
                    description: 'A memory-backed /dev/shm: true, or a map with its sizeLimit.'
                    x-kubernetes-preserve-unknown-fields: true
                  ttlSecondsAfterFinished:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
              exceptions:
                items:
                  properties:
                    groups:
                      items:
                        minLength: 1
                        type: string
                      minItems: 1
                      type: array
                    jobs:
                      description: Globs of jobs' names.
                      items:
                        minLength: 1
                        type: string
                      minItems: 1
                      type: array
                    limits:
                      description: Higher limits, in place of the policy's own.
                      properties:
                        gpus:
                          description: Accelerators of any maker in the whole job, however they are asked for.
                          minimum: 0
                          type: number
                        podGpus:
                          description: The same, for any one pod.
                          minimum: 0
                          type: number
                        podResources:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          description: For any one pod.
                          type: object
                        refuseUnknownSize:
                          description: Refuses a SkyPilot instance_type whose GPUs are not stated.
                          type: boolean
                        replicas:
                          description: Pods in the whole job.
                          minimum: 0
                          type: integer
                        resources:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          description: Summed over the whole job.
                          type: object
                        runTime:
                          description: The longest deadline, such as 3d or 72h. Jobs must then have one.
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    namespaces:
                      items:
                        minLength: 1
                        type: string
                      minItems: 1
                      type: array
                    reason:
                      minLength: 1
                      type: string
                    rules:
                      description: The ids of the rules to lift.
                      items:
                        minLength: 1
                        type: string
                      minItems: 1
                      type: array
                    until:
                      description: The last day on which it holds (UTC), or an RFC 3339 time.
                      type: string
                    users:
                      items:
                        minLength: 1
                        type: string
                      minItems: 1
                      type: array
                  required:
                  - reason
                  - until
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              forbidHostPaths:
                type: boolean
              forbidMutableTags:
                description: true for the usual moving tags, or a list of globs.
                x-kubernetes-preserve-unknown-fields: true
              forbidPrivileged:
                type: boolean
              limits:
                properties:
                  gpus:
                    description: Accelerators of any maker in the whole job, however they are asked for.
                    minimum: 0
                    type: number
                  podGpus:
                    description: The same, for any one pod.
                    minimum: 0
                    type: number
                  podResources:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: For any one pod.
                    type: object
                  refuseUnknownSize:
                    description: Refuses a SkyPilot instance_type whose GPUs are not stated.
                    type: boolean
                  replicas:
                    description: Pods in the whole job.
                    minimum: 0
                    type: integer
                  resources:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Summed over the whole job.
                    type: object
                  runTime:
                    description: The longest deadline, such as 3d or 72h. Jobs must then have one.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              match:
                description: 'Which jobs the policy is for. Absent: all.'
                properties:
                  excludeNamespaces:
                    description: Globs.
                    items:
                      minLength: 1
                      type: string
                    minItems: 1
                    type: array
                  kinds:
                    description: Such as PyTorchJob or Job.batch.volcano.sh.
                    items:
                      minLength: 1
                      type: string
                    minItems: 1
                    type: array
                  namespaceSelector:
                    description: By the namespace's labels.
                    properties:
                      matchExpressions:
                        items:
                          properties:
                            key:
                              minLength: 1
                              type: string
                            operator:
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  namespaces:
                    description: Globs, such as research-*.
                    items:
                      minLength: 1
                      type: string
                    minItems: 1
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              messages:
                additionalProperties:
                  minLength: 1
                  type: string
                description: Your own words or link, added to the fix of each finding whose rule id matches the key, a glob.
                type: object
              onInvalid:
                description: What an error of a built-in rule leads to.
                enum:
                - Deny
                - MarkFailed
                - Warn
                - Audit
                type: string
              onStuck:
                description: What becomes of a job that does not run, for a cause of its own.
                properties:
                  action:
                    description: 'MarkFailed stops the job. Default: Report.'
                    enum:
                    - Report
                    - MarkFailed
                    type: string
                  after:
                    description: How long the cause must last, such as 30m, the default.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              onUnrunnable:
                description: 'What an error of a cluster/ rule leads to. Default: Warn.'
                enum:
                - Deny
                - MarkFailed
                - Warn
                - Audit
                type: string
              priority:
                description: 'Of two policies'' defaults, those with the higher priority win. Default: 0.'
                type: integer
              queueSystem:
                description: Whose queues allowedQueues and defaults.queue name.
                enum:
                - Kueue
                - Volcano
                - KAI
                type: string
              requiredLabels:
                items:
                  minLength: 1
                  type: string
                type: array
              rules:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: A new level for a built-in rule, by id.
                type: object
              status:
                properties:
                  trainJobConditions:
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Written by jobgate, on an object in a cluster.
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              lastGoodSpec:
                description: As JSON. It stays in force while spec is broken.
                type: string
              observedGeneration:
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacepolicies.jobgate.dev
spec:
  group: jobgate.dev
  names:
    categories:
    - jobgate
    kind: NamespacePolicy
    plural: namespacepolicies
    singular: namespacepolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              accelerators:
                description: Adds to the accelerators that are built in, for every job of the cluster.
                properties:
                  deviceClasses:
                    description: Each device of these counts as a GPU.
                    items:
                      minLength: 1
                      type: string
                    minItems: 1
                    type: array
                  ignore:
                    description: Resources and device classes that are no accelerators.
                    items:
                      minLength: 1
                      type: string
                    minItems: 1
                    type: array
                  resources:
                    description: Each unit of these counts as a GPU.
                    items:
                      minLength: 1
                      type: string
                    minItems: 1
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              action:
                description: What breaking this policy's own requirements leads to.
                enum:
                - Deny
                - MarkFailed
                - Warn
                - Audit
                type: string
              allowedAccelerators:
                description: For SkyPilot tasks, such as A100.
                items:
                  minLength: 1
                  type: string
                minItems: 1
                type: array
              allowedPriorityClasses:
                description: Globs.
                items:
                  minLength: 1
                  type: string
                minItems: 1
                type: array
              allowedQueues:
                description: Globs. Jobs must then name a queue.
                items:
                  minLength: 1
                  type: string
                minItems: 1
                type: array
              allowedRegistries:
                description: Hosts (globs), each with an optional path.
                items:
                  minLength: 1
                  type: string
                minItems: 1
                type: array
              cluster:
                properties:
                  fixedNodes:
                    description: No node will come but from nodePools and Karpenter's NodePools, so a job that fits none has an error.
                    type: boolean
                  nodePools:
                    description: The pools of an autoscaler that no API shows.
                    items:
                      properties:
                        allocatable:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          description: Of one node. It has no device that is left out, and any amount of all else.
                          type: object
                        labels:
                          additionalProperties:
                            type: string
                          description: The nodes that have them all are the pool's.
                          type: object
                        maxNodes:
                          description: 'With those that it has. Default: no limit.'
                          minimum: 0
                          type: integer
                        name:
                          minLength: 1
                          type: string
                        taints:
                          items:
                            properties:
                              effect:
                                enum:
                                - NoSchedule
                                - PreferNoSchedule
                                - NoExecute
                                type: string
                              key:
                                minLength: 1
                                type: string
                              value:
                                type: string
                            required:
                            - key
                            - effect
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              custom:
                items:
                  properties:
                    expression:
                      description: CEL that must be true of each target.
                      minLength: 1
                      type: string
                    fix:
                      minLength: 1
                      type: string
                    message:
                      minLength: 1
                      type: string
                    messageExpression:
                      description: CEL that gives the message.
                      minLength: 1
                      type: string
                    name:
                      description: The rule's id is custom/NAME.
                      minLength: 1
                      type: string
                    schema:
                      description: JSON Schema (draft 7) that each target must meet.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    severity:
                      enum:
                      - error
                      - warning
                      type: string
                    target:
                      enum:
                      - object
                      - role
                      - pod
                      - container
                      type: string
                  required:
                  - name
                  - fix
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              defaults:
                description: Written only where the job gives nothing. A text may hold ${namespace.name} or ${namespace.labels.KEY}.
                properties:
                  activeDeadlineSeconds:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  annotations:
                    additionalProperties:
                      type: string
                    type: object
                  autostopMinutes:
                    description: Stops an idle SkyPilot cluster, where that keeps its data.
                    minimum: 0
                    type: integer
                  deleteIdleClusters:
                    description: Lets autostopMinutes delete any other idle cluster, with its disk.
                    type: boolean
                  env:
                    additionalProperties:
                      type: string
                    type: object
                  gpuPods:
                    properties:
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                      tolerations:
                        items:
                          properties:
                            effect:
                              type: string
                            key:
                              type: string
                            operator:
                              type: string
                            tolerationSeconds:
                              type: integer
                            value:
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  imagePullSecrets:
                    items:
                      minLength: 1
                      type: string
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    type: object
                  queue:
                    minLength: 1
                    type: string
                  sharedMemory:
                    description: 'A memory-backed /dev/shm: true, or a map with its sizeLimit.'
                    x-kubernetes-preserve-unknown-fields: true
                  ttlSecondsAfterFinished:
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
              exceptions:
                items:
                  properties:
                    groups:
                      items:
                        minLength: 1
                        type: string
                      minItems: 1
                      type: array
                    jobs:
                      description: Globs of jobs' names.
                      items:
                        minLength: 1
                        type: string
                      minItems: 1
                      type: array
                    limits:
                      description: Higher limits, in place of the policy's own.
                      properties:
                        gpus:
                          description: Accelerators of any maker in the whole job, however they are asked for.
                          minimum: 0
                          type: number
                        podGpus:
                          description: The same, for any one pod.
                          minimum: 0
                          type: number
                        podResources:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          description: For any one pod.
                          type: object
                        refuseUnknownSize:
                          description: Refuses a SkyPilot instance_type whose GPUs are not stated.
                          type: boolean
                        replicas:
                          description: Pods in the whole job.
                          minimum: 0
                          type: integer
                        resources:
                          additionalProperties:
                            x-kubernetes-preserve-unknown-fields: true
                          description: Summed over the whole job.
                          type: object
                        runTime:
                          description: The longest deadline, such as 3d or 72h. Jobs must then have one.
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    namespaces:
                      items:
                        minLength: 1
                        type: string
                      minItems: 1
                      type: array
                    reason:
                      minLength: 1
                      type: string
                    rules:
                      description: The ids of the rules to lift.
                      items:
                        minLength: 1
                        type: string
                      minItems: 1
                      type: array
                    until:
                      description: The last day on which it holds (UTC), or an RFC 3339 time.
                      type: string
                    users:
                      items:
                        minLength: 1
                        type: string
                      minItems: 1
                      type: array
                  required:
                  - reason
                  - until
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              forbidHostPaths:
                type: boolean
              forbidMutableTags:
                description: true for the usual moving tags, or a list of globs.
                x-kubernetes-preserve-unknown-fields: true
              forbidPrivileged:
                type: boolean
              limits:
                properties:
                  gpus:
                    description: Accelerators of any maker in the whole job, however they are asked for.
                    minimum: 0
                    type: number
                  podGpus:
                    description: The same, for any one pod.
                    minimum: 0
                    type: number
                  podResources:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: For any one pod.
                    type: object
                  refuseUnknownSize:
                    description: Refuses a SkyPilot instance_type whose GPUs are not stated.
                    type: boolean
                  replicas:
                    description: Pods in the whole job.
                    minimum: 0
                    type: integer
                  resources:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: Summed over the whole job.
                    type: object
                  runTime:
                    description: The longest deadline, such as 3d or 72h. Jobs must then have one.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              match:
                description: 'Which jobs the policy is for. Absent: all.'
                properties:
                  excludeNamespaces:
                    description: Globs.
                    items:
                      minLength: 1
                      type: string
                    minItems: 1
                    type: array
                  kinds:
                    description: Such as PyTorchJob or Job.batch.volcano.sh.
                    items:
                      minLength: 1
                      type: string
                    minItems: 1
                    type: array
                  namespaceSelector:
                    description: By the namespace's labels.
                    properties:
                      matchExpressions:
                        items:
                          properties:
                            key:
                              minLength: 1
                              type: string
                            operator:
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  namespaces:
                    description: Globs, such as research-*.
                    items:
                      minLength: 1
                      type: string
                    minItems: 1
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              messages:
                additionalProperties:
                  minLength: 1
                  type: string
                description: Your own words or link, added to the fix of each finding whose rule id matches the key, a glob.
                type: object
              onInvalid:
                description: What an error of a built-in rule leads to.
                enum:
                - Deny
                - MarkFailed
                - Warn
                - Audit
                type: string
              onStuck:
                description: What becomes of a job that does not run, for a cause of its own.
                properties:
                  action:
                    description: 'MarkFailed stops the job. Default: Report.'
                    enum:
                    - Report
                    - MarkFailed
                    type: string
                  after:
                    description: How long the cause must last, such as 30m, the default.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              onUnrunnable:
                description: 'What an error of a cluster/ rule leads to. Default: Warn.'
                enum:
                - Deny
                - MarkFailed
                - Warn
                - Audit
                type: string
              priority:
                description: 'Of two policies'' defaults, those with the higher priority win. Default: 0.'
                type: integer
              queueSystem:
                description: Whose queues allowedQueues and defaults.queue name.
                enum:
                - Kueue
                - Volcano
                - KAI
                type: string
              requiredLabels:
                items:
                  minLength: 1
                  type: string
                type: array
              rules:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: A new level for a built-in rule, by id.
                type: object
              status:
                properties:
                  trainJobConditions:
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Written by jobgate, on an object in a cluster.
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              lastGoodSpec:
                description: As JSON. It stays in force while spec is broken.
                type: string
              observedGeneration:
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: jobkinds.jobgate.dev
spec:
  group: jobgate.dev
  names:
    categories:
    - jobgate
    kind: JobKind
    plural: jobkinds
    singular: jobkind
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              deadline:
                type: string
              group:
                type: string
              kind:
                type: string
              podLabel:
                type: string
              priorityClass:
                type: string
              queue:
                type: string
              resource:
                type: string
              roles:
                items:
                  properties:
                    addedVolumes:
                      items:
                        type: string
                      type: array
                    defaultReplicas:
                      minimum: 0
                      type: integer
                    each:
                      type: string
                    maxReplicas:
                      type: string
                    name:
                      type: string
                    replicas:
                      type: string
                    template:
                      type: string
                  required:
                  - template
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                minItems: 1
                type: array
              scale:
                type: string
              select:
                enum:
                - All
                - Accelerators
                type: string
              suspend:
                type: string
              ttl:
                type: string
              versions:
                items:
                  type: string
                minItems: 1
                type: array
            required:
            - group
            - versions
            - kind
            - resource
            - roles
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Written by jobgate, on an object in a cluster.
            properties:
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                    reason:
                      type: string
                    status:
                      type: string
                    type:
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              lastGoodSpec:
                description: As JSON. It stays in force while spec is broken.
                type: string
              observedGeneration:
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
