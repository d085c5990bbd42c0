# Valid pod templates that between them use nearly every field. test_pod_differential.py edits them.
trainer:
  metadata:
    labels: {team: vision, app.kubernetes.io/name: resnet}
    annotations: {example.com/Notes: "first try, 90 epochs", controller.kubernetes.io/pod-deletion-cost: "100"}
  spec:
    restartPolicy: OnFailure
    activeDeadlineSeconds: 86400
    serviceAccountName: default
    imagePullSecrets: [{name: registry}]
    containers:
      - name: tensorflow
        image: registry.example.com/vision/resnet:1.4.0
        imagePullPolicy: IfNotPresent
        command: [python, train.py]
        workingDir: /work
        terminationMessagePolicy: FallbackToLogsOnError
        ports:
          - {name: rendezvous, containerPort: 29500, protocol: TCP}
          - {name: metrics, containerPort: 9090, hostPort: 9090, hostIP: 0.0.0.0}
        env:
          - {name: NCCL_DEBUG, value: INFO}
          - {name: POD_IP, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: status.podIP}}}
          - {name: TEAM, valueFrom: {fieldRef: {fieldPath: "metadata.labels['team']"}}}
          - {name: CORES, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
          - {name: HF_TOKEN, valueFrom: {secretKeyRef: {name: hub, key: token, optional: true}}}
          - {name: EPOCHS, valueFrom: {configMapKeyRef: {name: settings, key: train.epochs}}}
        envFrom: [{prefix: S3_, secretRef: {name: bucket}}, {configMapRef: {name: settings}}]
        resources:
          requests: {cpu: 7500m, memory: 48Gi, ephemeral-storage: 10G, nvidia.com/gpu: 4, hugepages-2Mi: 64Mi}
          limits: {cpu: 8, memory: 64Gi, nvidia.com/gpu: "4", rdma/ib: 1, hugepages-2Mi: 64Mi}
        resizePolicy:
          - {resourceName: cpu, restartPolicy: NotRequired}
          - {resourceName: memory, restartPolicy: RestartContainer}
        volumeMounts:
          - {name: data, mountPath: /data, subPath: imagenet/train, readOnly: true, recursiveReadOnly: IfPossible}
          - {name: shm, mountPath: /dev/shm}
    volumes:
      - {name: data, persistentVolumeClaim: {claimName: imagenet, readOnly: true}}
      - {name: shm, emptyDir: {medium: Memory, sizeLimit: 8Gi}}

sidecars:
  spec:
    restartPolicy: Never
    terminationGracePeriodSeconds: 60
    shareProcessNamespace: true
    readinessGates: [{conditionType: example.com/data-ready}]
    resources:
      requests: {cpu: 4, memory: 8Gi}
      limits: {cpu: 6, memory: 12Gi}
    resourceClaims:
      - {name: gpu, resourceClaimTemplateName: one-gpu}
      - {name: fabric, resourceClaimName: shared-fabric}
    initContainers:
      - name: download
        image: busybox
        resources: {limits: {cpu: 4, memory: 1Gi}}
      - name: proxy
        image: envoy:1.30
        restartPolicy: Always
        ports: [{name: admin, containerPort: 9901}]
        resources: {requests: {cpu: 500m, memory: 256Mi}}
        startupProbe: {tcpSocket: {port: admin}, failureThreshold: 30, successThreshold: 1}
        lifecycle: {preStop: {sleep: {seconds: 45}}}
    containers:
      - name: tensorflow
        image: trainer
        resources:
          requests: {cpu: 3}
          limits: {cpu: 6, memory: 7Gi}
          claims: [{name: gpu, request: first}, {name: fabric}]
        livenessProbe:
          httpGet: {path: /healthz, port: 8080, scheme: HTTPS, httpHeaders: [{name: X-Probe, value: live}]}
          initialDelaySeconds: 30
          periodSeconds: 10
          timeoutSeconds: 2
          terminationGracePeriodSeconds: 5
        readinessProbe: {exec: {command: [test, -f, /tmp/ready]}, successThreshold: 3}
        startupProbe: {grpc: {port: 50051, service: health}}
        lifecycle:
          postStart: {exec: {command: [warm-up]}}
          preStop: {httpGet: {port: 8080, path: /checkpoint}}

storage:
  spec:
    containers:
      - name: tensorflow
        image: trainer
        securityContext: {privileged: true}
        volumeMounts:
          - {name: host, mountPath: /host, mountPropagation: Bidirectional}
          - {name: home, mountPath: /home, subPathExpr: $(USER)/runs}
          - {name: scripts, mountPath: /scripts}
        volumeDevices: [{name: scratch, devicePath: /dev/scratch}]
    volumes:
      - {name: host, hostPath: {path: /mnt/nvme, type: DirectoryOrCreate}}
      - {name: home, nfs: {server: nfs.example.com, path: /export/home}}
      - {name: scripts, configMap: {name: scripts, defaultMode: 493, items: [{key: run.sh, path: bin/run.sh, mode: 448}]}}
      - {name: keys, secret: {secretName: ssh, defaultMode: 256, items: [{key: id, path: id_ed25519}]}}
      - {name: bucket, csi: {driver: s3.csi.example.com, nodePublishSecretRef: {name: bucket}, volumeAttributes: {a: b}}}
      - name: about
        downwardAPI:
          defaultMode: 420
          items:
            - {path: labels, fieldRef: {fieldPath: metadata.labels}}
            - {path: memory, mode: 292, resourceFieldRef: {containerName: tensorflow, resource: limits.memory, divisor: 1Mi}}
      - name: identity
        projected:
          defaultMode: 420
          sources:
            - serviceAccountToken: {path: token, audience: storage, expirationSeconds: 3600}
            - configMap: {name: ca, items: [{key: ca.crt, path: ca.crt}]}
            - secret: {name: client, items: [{key: tls.key, path: tls.key}]}
            - downwardAPI: {items: [{path: owner, fieldRef: {fieldPath: "metadata.annotations['example.com/Owner']"}}]}
      - name: scratch
        ephemeral:
          volumeClaimTemplate:
            metadata: {labels: {use: scratch}}
            spec:
              accessModes: [ReadWriteOnce, ReadOnlyMany]
              volumeMode: Block
              storageClassName: local-nvme
              volumeAttributesClassName: fast
              resources: {requests: {storage: 500Gi}}
              selector: {matchLabels: {tier: fast}}
              dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: warm}
              dataSourceRef: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: warm}

placement:
  metadata:
    labels: {team: vision, run: r17}
  spec:
    schedulerName: volcano
    priorityClassName: system-cluster-critical
    nodeSelector: {nvidia.com/gpu.product: A100-SXM4-80GB}
    schedulingGates: [{name: example.com/quota}]
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      - {key: spot, operator: Equal, value: "true", effect: NoExecute, tolerationSeconds: 120}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions:
                - {key: topology.kubernetes.io/zone, operator: In, values: [a, b]}
                - {key: gpus, operator: Gt, values: ["3"]}
              matchFields: [{key: metadata.name, operator: NotIn, values: [node-7]}]
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 50, preference: {matchExpressions: [{key: spot, operator: DoesNotExist}, {key: rack, operator: In, values: [r1]}]}}
      podAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: topology.kubernetes.io/zone
            labelSelector: {matchLabels: {team: vision}}
            namespaces: [research]
            matchLabelKeys: [run]
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector: {matchExpressions: [{key: team, operator: NotIn, values: [vision]}]}
              namespaceSelector: {matchExpressions: [{key: tenant, operator: Exists}]}
              mismatchLabelKeys: [run]
    topologySpreadConstraints:
      - maxSkew: 1
        minDomains: 2
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        nodeAffinityPolicy: Honor
        nodeTaintsPolicy: Ignore
        labelSelector: {matchLabels: {team: vision}}
        matchLabelKeys: [run]
      - {maxSkew: 2, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}
    containers: [{name: tensorflow, image: trainer}]

confined:
  metadata:
    annotations:
      container.apparmor.security.beta.kubernetes.io/tensorflow: localhost/trainer
      seccomp.security.alpha.kubernetes.io/pod: runtime/default
  spec:
    os: {name: linux}
    hostUsers: false
    automountServiceAccountToken: false
    securityContext:
      runAsUser: 1000
      runAsGroup: 1000
      runAsNonRoot: true
      fsGroup: 2000
      fsGroupChangePolicy: OnRootMismatch
      supplementalGroups: [44, 109]
      supplementalGroupsPolicy: Strict
      seLinuxChangePolicy: Recursive
      seccompProfile: {type: RuntimeDefault}
      appArmorProfile: {type: RuntimeDefault}
      sysctls: [{name: net.core.somaxconn, value: "4096"}, {name: kernel.shmmax, value: "68719476736"}]
    containers:
      - name: tensorflow
        image: trainer
        securityContext:
          runAsUser: 1001
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          procMount: Unmasked
          capabilities: {add: [IPC_LOCK], drop: [ALL]}
          seLinuxOptions: {level: "s0:c1"}
          seccompProfile: {type: Localhost, localhostProfile: profiles/trainer.json}
          appArmorProfile: {type: Localhost, localhostProfile: trainer}

host-network:
  spec:
    hostNetwork: true
    hostIPC: true
    hostPID: true
    nodeName: node-7.example.com
    hostname: worker-0
    subdomain: resnet
    setHostnameAsFQDN: true
    dnsPolicy: None
    dnsConfig:
      nameservers: [10.0.0.10, "fd00::a", 192.0.2.53]
      searches: [research.svc.cluster.local, _ldap.example.com.]
      options: [{name: ndots, value: "2"}]
    hostAliases: [{ip: 192.0.2.7, hostnames: [storage, storage.example.com]}]
    initContainers:
      - {name: check, image: busybox, ports: [{containerPort: 2222}]}
    containers:
      - name: tensorflow
        image: trainer
        ports: [{containerPort: 2222}, {containerPort: 2222, protocol: UDP}, {containerPort: 6006, hostPort: 6006}]
      - {name: exporter, image: exporter, ports: [{name: metrics, containerPort: 9400}]}

windows:
  spec:
    os: {name: windows}
    hostNetwork: true
    securityContext:
      windowsOptions: {hostProcess: true, runAsUserName: 'NT AUTHORITY\SYSTEM', gmsaCredentialSpecName: trainers}
    containers:
      - {name: tensorflow, image: trainer, securityContext: {windowsOptions: {hostProcess: true, gmsaCredentialSpec: "{}"}}}

older-volumes:
  spec:
    containers: [{name: tensorflow, image: trainer}]
    volumes:
      - {name: ebs, awsElasticBlockStore: {volumeID: vol-1, partition: 1}}
      - {name: gce, gcePersistentDisk: {pdName: disk, partition: 1}}
      - {name: azure, azureDisk: {diskName: d, diskURI: /subscriptions/s/disks/d, kind: Managed, cachingMode: ReadOnly}}
      - {name: share, azureFile: {secretName: azure, shareName: data}}
      - {name: ceph, cephfs: {monitors: ["192.0.2.1:6789"]}}
      - {name: rbd, rbd: {monitors: ["192.0.2.1:6789"], image: data}}
      - {name: cinder, cinder: {volumeID: v, secretRef: {name: openstack}}}
      - {name: fc, fc: {targetWWNs: [500a0982991b8dc5], lun: 2}}
      - {name: flex, flexVolume: {driver: example/lvm, options: {example.com/size: 1G}}}
      - {name: flocker, flocker: {datasetName: data}}
      - {name: git, gitRepo: {repository: "https://example.com/train.git", directory: src}}
      - {name: gluster, glusterfs: {endpoints: gluster, path: data}}
      - name: iscsi
        iscsi: {targetPortal: 192.0.2.2, iqn: "iqn.2026-01.com.example:data", lun: 1, chapAuthSession: true, secretRef: {name: chap}}
      - {name: quobyte, quobyte: {registry: "a:7861,b:7861", volume: data}}
      - {name: storageos, storageos: {volumeName: data, volumeNamespace: research}}
