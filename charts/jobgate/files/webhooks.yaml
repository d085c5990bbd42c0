# Written by `jobgate manifests webhooks`.
# jobgate fills in each caBundle. Deletes are never sent, so a job can be removed while jobgate is down.
# Each write of a job goes to one of the first two. The second takes the updates that start, evict and delete jobs, and
# fails open. So does the one for policy objects, since a broken one is never put in force. So do those for
# Pods, Deployments and the like, for their scale and for resource claims, which no rollout should wait for.
# Without the annotation, AKS adds to each namespaceSelector, and the next server-side apply meets a conflict.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: jobgate
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: validate.jobgate.dev
    clientConfig:
      service: {name: jobgate, namespace: jobgate-system, path: /validate}
    failurePolicy: Fail
    timeoutSeconds: 10
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [jobgate-system, kube-system]}
    matchConditions:
      - name: not-upkeep
        expression: |-
          !(request.operation == "UPDATE" && (
            request.userInfo.username in [
              "system:serviceaccount:kueue-system:kueue-controller-manager",
              "system:serviceaccount:appwrapper-system:appwrapper-controller-manager",
              "system:serviceaccount:kubeflow:training-operator",
              "system:serviceaccount:mpi-operator:mpi-operator",
              "system:serviceaccount:kubeflow:mpi-operator",
              "system:serviceaccount:volcano-system:volcano-controllers",
              "system:serviceaccount:kubeflow-system:kubeflow-trainer-controller-manager",
              "system:serviceaccount:kubeflow:kubeflow-trainer-controller-manager",
              "system:serviceaccount:jobset-system:jobset-controller-manager",
              "system:serviceaccount:kubeflow-system:jobset-controller-manager",
              "system:serviceaccount:kubeflow:jobset-controller-manager",
              "system:serviceaccount:default:kuberay-operator",
              "system:serviceaccount:kuberay:kuberay-operator",
              "system:serviceaccount:kuberay-system:kuberay-operator",
              "system:serviceaccount:ray-system:kuberay-operator",
              "system:serviceaccount:kube-system:job-controller",
              "system:kube-controller-manager",
              "system:serviceaccount:kube-system:cronjob-controller",
              "system:serviceaccount:lws-system:lws-controller-manager",
              "system:serviceaccount:kube-system:deployment-controller",
              "system:serviceaccount:kube-system:statefulset-controller",
              "system:serviceaccount:kube-system:daemon-set-controller",
              "system:serviceaccount:kube-system:replicaset-controller",
              "system:serviceaccount:kube-system:replication-controller",
            ] ||
            size(object) == size(oldObject) &&
            object.all(key, key == "metadata" || key in oldObject && object[key] == oldObject[key]) &&
            object.metadata.?labels == oldObject.metadata.?labels &&
            object.metadata.?annotations == oldObject.metadata.?annotations))
      - name: ray.io/rayclusters
        expression: |-
          request.resource.group != "ray.io" || request.resource.resource != "rayclusters" ||
          !(request.userInfo.username in [
            "system:serviceaccount:default:kuberay-operator",
            "system:serviceaccount:kuberay:kuberay-operator",
            "system:serviceaccount:kuberay-system:kuberay-operator",
            "system:serviceaccount:ray-system:kuberay-operator",
          ])
      - name: batch/jobs
        expression: |-
          request.resource.group != "batch" || request.resource.resource != "jobs" ||
          !(request.userInfo.username in [
            "system:serviceaccount:mpi-operator:mpi-operator",
            "system:serviceaccount:kubeflow:mpi-operator",
            "system:serviceaccount:jobset-system:jobset-controller-manager",
            "system:serviceaccount:kubeflow-system:jobset-controller-manager",
            "system:serviceaccount:kubeflow:jobset-controller-manager",
            "system:serviceaccount:default:kuberay-operator",
            "system:serviceaccount:kuberay:kuberay-operator",
            "system:serviceaccount:kuberay-system:kuberay-operator",
            "system:serviceaccount:ray-system:kuberay-operator",
            "system:serviceaccount:kube-system:cronjob-controller",
            "system:kube-controller-manager",
          ]) &&
          (object[?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"metadata"][?"annotations"][?"jobgate.dev/failed"].hasValue() ||
          [object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)"))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
      - name: batch/cronjobs
        expression: |-
          request.resource.group != "batch" || request.resource.resource != "cronjobs" ||
          (object[?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"spec"][?"jobTemplate"][?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"metadata"][?"annotations"][?"jobgate.dev/failed"].hasValue() ||
          [object[?"spec"][?"jobTemplate"][?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)"))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
    rules:
      - apiGroups: [kubeflow.org]
        apiVersions: [v1]
        resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [kubeflow.org]
        apiVersions: [v2beta1]
        resources: [mpijobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [tensorflow.org]
        apiVersions: [v1alpha1]
        resources: [tfjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [batch.volcano.sh]
        apiVersions: [v1alpha1]
        resources: [jobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [trainer.kubeflow.org]
        apiVersions: [v1alpha1]
        resources: [trainjobs, trainingruntimes, clustertrainingruntimes]
        operations: [CREATE, UPDATE]
      - apiGroups: [jobset.x-k8s.io]
        apiVersions: [v1alpha2]
        resources: [jobsets]
        operations: [CREATE, UPDATE]
      - apiGroups: [ray.io]
        apiVersions: [v1]
        resources: [rayjobs, rayclusters, rayservices]
        operations: [CREATE, UPDATE]
      - apiGroups: [ray.io]
        apiVersions: [v1alpha1]
        resources: [rayjobs, rayclusters, rayservices]
        operations: [CREATE, UPDATE]
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs, cronjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [leaderworkerset.x-k8s.io]
        apiVersions: [v1]
        resources: [leaderworkersets]
        operations: [CREATE, UPDATE]
      - apiGroups: [kubeflow.org]
        apiVersions: [v1]
        resources: [pytorchjobs/scale, paddlejobs/scale, jaxjobs/scale]
        operations: [UPDATE]
      - apiGroups: [batch.volcano.sh]
        apiVersions: [v1alpha1]
        resources: [jobs/scale]
        operations: [UPDATE]
      - apiGroups: [leaderworkerset.x-k8s.io]
        apiVersions: [v1]
        resources: [leaderworkersets/scale]
        operations: [UPDATE]
  - name: upkeep.jobgate.dev
    clientConfig:
      service: {name: jobgate, namespace: jobgate-system, path: /validate}
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [jobgate-system, kube-system]}
    matchConditions:
      - name: upkeep
        expression: |-
          (request.operation == "UPDATE" && (
            request.userInfo.username in [
              "system:serviceaccount:kueue-system:kueue-controller-manager",
              "system:serviceaccount:appwrapper-system:appwrapper-controller-manager",
              "system:serviceaccount:kubeflow:training-operator",
              "system:serviceaccount:mpi-operator:mpi-operator",
              "system:serviceaccount:kubeflow:mpi-operator",
              "system:serviceaccount:volcano-system:volcano-controllers",
              "system:serviceaccount:kubeflow-system:kubeflow-trainer-controller-manager",
              "system:serviceaccount:kubeflow:kubeflow-trainer-controller-manager",
              "system:serviceaccount:jobset-system:jobset-controller-manager",
              "system:serviceaccount:kubeflow-system:jobset-controller-manager",
              "system:serviceaccount:kubeflow:jobset-controller-manager",
              "system:serviceaccount:default:kuberay-operator",
              "system:serviceaccount:kuberay:kuberay-operator",
              "system:serviceaccount:kuberay-system:kuberay-operator",
              "system:serviceaccount:ray-system:kuberay-operator",
              "system:serviceaccount:kube-system:job-controller",
              "system:kube-controller-manager",
              "system:serviceaccount:kube-system:cronjob-controller",
              "system:serviceaccount:lws-system:lws-controller-manager",
              "system:serviceaccount:kube-system:deployment-controller",
              "system:serviceaccount:kube-system:statefulset-controller",
              "system:serviceaccount:kube-system:daemon-set-controller",
              "system:serviceaccount:kube-system:replicaset-controller",
              "system:serviceaccount:kube-system:replication-controller",
            ] ||
            size(object) == size(oldObject) &&
            object.all(key, key == "metadata" || key in oldObject && object[key] == oldObject[key]) &&
            object.metadata.?labels == oldObject.metadata.?labels &&
            object.metadata.?annotations == oldObject.metadata.?annotations))
      - name: ray.io/rayclusters
        expression: |-
          request.resource.group != "ray.io" || request.resource.resource != "rayclusters" ||
          !(request.userInfo.username in [
            "system:serviceaccount:default:kuberay-operator",
            "system:serviceaccount:kuberay:kuberay-operator",
            "system:serviceaccount:kuberay-system:kuberay-operator",
            "system:serviceaccount:ray-system:kuberay-operator",
          ])
      - name: batch/jobs
        expression: |-
          request.resource.group != "batch" || request.resource.resource != "jobs" ||
          !(request.userInfo.username in [
            "system:serviceaccount:mpi-operator:mpi-operator",
            "system:serviceaccount:kubeflow:mpi-operator",
            "system:serviceaccount:jobset-system:jobset-controller-manager",
            "system:serviceaccount:kubeflow-system:jobset-controller-manager",
            "system:serviceaccount:kubeflow:jobset-controller-manager",
            "system:serviceaccount:default:kuberay-operator",
            "system:serviceaccount:kuberay:kuberay-operator",
            "system:serviceaccount:kuberay-system:kuberay-operator",
            "system:serviceaccount:ray-system:kuberay-operator",
            "system:serviceaccount:kube-system:cronjob-controller",
            "system:kube-controller-manager",
          ]) &&
          (object[?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"metadata"][?"annotations"][?"jobgate.dev/failed"].hasValue() ||
          [object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)"))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
      - name: batch/cronjobs
        expression: |-
          request.resource.group != "batch" || request.resource.resource != "cronjobs" ||
          (object[?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"spec"][?"jobTemplate"][?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"metadata"][?"annotations"][?"jobgate.dev/failed"].hasValue() ||
          [object[?"spec"][?"jobTemplate"][?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)"))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
    rules:
      - apiGroups: [kubeflow.org]
        apiVersions: [v1]
        resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [kubeflow.org]
        apiVersions: [v2beta1]
        resources: [mpijobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [tensorflow.org]
        apiVersions: [v1alpha1]
        resources: [tfjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [batch.volcano.sh]
        apiVersions: [v1alpha1]
        resources: [jobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [trainer.kubeflow.org]
        apiVersions: [v1alpha1]
        resources: [trainjobs, trainingruntimes, clustertrainingruntimes]
        operations: [CREATE, UPDATE]
      - apiGroups: [jobset.x-k8s.io]
        apiVersions: [v1alpha2]
        resources: [jobsets]
        operations: [CREATE, UPDATE]
      - apiGroups: [ray.io]
        apiVersions: [v1]
        resources: [rayjobs, rayclusters, rayservices]
        operations: [CREATE, UPDATE]
      - apiGroups: [ray.io]
        apiVersions: [v1alpha1]
        resources: [rayjobs, rayclusters, rayservices]
        operations: [CREATE, UPDATE]
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs, cronjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [leaderworkerset.x-k8s.io]
        apiVersions: [v1]
        resources: [leaderworkersets]
        operations: [CREATE, UPDATE]
      - apiGroups: [kubeflow.org]
        apiVersions: [v1]
        resources: [pytorchjobs/scale, paddlejobs/scale, jaxjobs/scale]
        operations: [UPDATE]
      - apiGroups: [batch.volcano.sh]
        apiVersions: [v1alpha1]
        resources: [jobs/scale]
        operations: [UPDATE]
      - apiGroups: [leaderworkerset.x-k8s.io]
        apiVersions: [v1]
        resources: [leaderworkersets/scale]
        operations: [UPDATE]
  - name: policies.jobgate.dev
    clientConfig:
      service: {name: jobgate, namespace: jobgate-system, path: /validate}
    failurePolicy: Ignore
    timeoutSeconds: 10
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [jobgate-system, kube-system]}
    rules:
      - apiGroups: [jobgate.dev]
        apiVersions: [v1alpha1]
        resources: [policies, namespacepolicies, jobkinds]
        operations: [CREATE, UPDATE]
  - name: scale.jobgate.dev
    clientConfig:
      service: {name: jobgate, namespace: jobgate-system, path: /validate}
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [jobgate-system, kube-system]}
    matchConditions:
      - name: grows
        expression: |-
          object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments/scale, statefulsets/scale, replicasets/scale]
        operations: [UPDATE]
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [replicationcontrollers/scale]
        operations: [UPDATE]
  - name: workloads.jobgate.dev
    clientConfig:
      service: {name: jobgate, namespace: jobgate-system, path: /validate}
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [jobgate-system, kube-system]}
    matchConditions:
      - name: not-upkeep
        expression: |-
          !(request.operation == "UPDATE" && (
            request.userInfo.username in [
              "system:serviceaccount:kueue-system:kueue-controller-manager",
              "system:serviceaccount:appwrapper-system:appwrapper-controller-manager",
              "system:serviceaccount:kubeflow:training-operator",
              "system:serviceaccount:mpi-operator:mpi-operator",
              "system:serviceaccount:kubeflow:mpi-operator",
              "system:serviceaccount:volcano-system:volcano-controllers",
              "system:serviceaccount:kubeflow-system:kubeflow-trainer-controller-manager",
              "system:serviceaccount:kubeflow:kubeflow-trainer-controller-manager",
              "system:serviceaccount:jobset-system:jobset-controller-manager",
              "system:serviceaccount:kubeflow-system:jobset-controller-manager",
              "system:serviceaccount:kubeflow:jobset-controller-manager",
              "system:serviceaccount:default:kuberay-operator",
              "system:serviceaccount:kuberay:kuberay-operator",
              "system:serviceaccount:kuberay-system:kuberay-operator",
              "system:serviceaccount:ray-system:kuberay-operator",
              "system:serviceaccount:kube-system:job-controller",
              "system:kube-controller-manager",
              "system:serviceaccount:kube-system:cronjob-controller",
              "system:serviceaccount:lws-system:lws-controller-manager",
              "system:serviceaccount:kube-system:deployment-controller",
              "system:serviceaccount:kube-system:statefulset-controller",
              "system:serviceaccount:kube-system:daemon-set-controller",
              "system:serviceaccount:kube-system:replicaset-controller",
              "system:serviceaccount:kube-system:replication-controller",
            ] ||
            size(object) == size(oldObject) &&
            object.all(key, key == "metadata" || key in oldObject && object[key] == oldObject[key]) &&
            object.metadata.?labels == oldObject.metadata.?labels &&
            object.metadata.?annotations == oldObject.metadata.?annotations))
      - name: not-from-a-kubelet
        expression: |-
          !("system:nodes" in request.userInfo.?groups.orValue([]))
      - name: not-plain-debugging
        expression: |-
          request.?subResource.orValue("") != "ephemeralcontainers" ||
          object.?spec.?ephemeralContainers.orValue([]).exists(container,
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))
      - name: batch/jobs
        expression: |-
          request.resource.group != "batch" || request.resource.resource != "jobs" ||
          !(request.userInfo.username in [
            "system:serviceaccount:mpi-operator:mpi-operator",
            "system:serviceaccount:kubeflow:mpi-operator",
            "system:serviceaccount:jobset-system:jobset-controller-manager",
            "system:serviceaccount:kubeflow-system:jobset-controller-manager",
            "system:serviceaccount:kubeflow:jobset-controller-manager",
            "system:serviceaccount:default:kuberay-operator",
            "system:serviceaccount:kuberay:kuberay-operator",
            "system:serviceaccount:kuberay-system:kuberay-operator",
            "system:serviceaccount:ray-system:kuberay-operator",
            "system:serviceaccount:kube-system:cronjob-controller",
            "system:kube-controller-manager",
          ]) &&
          [object[?"spec"][?"template"].orValue({})].exists(pod,
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/"))))) &&
          !(object[?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"metadata"][?"annotations"][?"jobgate.dev/failed"].hasValue() ||
          [object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)"))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
      - name: batch/cronjobs
        expression: |-
          request.resource.group != "batch" || request.resource.resource != "cronjobs" ||
          [object[?"spec"][?"jobTemplate"][?"spec"][?"template"].orValue({})].exists(pod,
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/"))))) &&
          !(object[?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"spec"][?"jobTemplate"][?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"metadata"][?"annotations"][?"jobgate.dev/failed"].hasValue() ||
          [object[?"spec"][?"jobTemplate"][?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)"))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
      - name: apps/deployments
        expression: |-
          request.resource.group != "apps" || request.resource.resource != "deployments" ||
          ([object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                (name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)") ||
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/")))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))) ||
          request.operation == "UPDATE" && object.spec.?paused.orValue(false) &&
            object.spec.replicas > oldObject.spec.replicas)
      - name: apps/statefulsets
        expression: |-
          request.resource.group != "apps" || request.resource.resource != "statefulsets" ||
          !(request.userInfo.username in [
            "system:serviceaccount:lws-system:lws-controller-manager",
          ]) &&
          ([object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                (name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)") ||
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/")))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))) ||
          request.operation == "UPDATE" && object.spec.?updateStrategy.?rollingUpdate.?partition.orValue(0) > 0 &&
            (object.spec.replicas > oldObject.spec.replicas || object.spec.updateStrategy.rollingUpdate.partition >
              oldObject.spec.?updateStrategy.?rollingUpdate.?partition.orValue(0)))
      - name: apps/daemonsets
        expression: |-
          request.resource.group != "apps" || request.resource.resource != "daemonsets" ||
          ([object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                (name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)") ||
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/")))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
      - name: apps/replicasets
        expression: |-
          request.resource.group != "apps" || request.resource.resource != "replicasets" ||
          !(request.userInfo.username in [
            "system:serviceaccount:kube-system:deployment-controller",
            "system:kube-controller-manager",
          ]) &&
          ([object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                (name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)") ||
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/")))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
      - name: replicationcontrollers
        expression: |-
          request.resource.group != "" || request.resource.resource != "replicationcontrollers" ||
          ([object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                (name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)") ||
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/")))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
      - name: pods
        expression: |-
          request.resource.group != "" || request.resource.resource != "pods" ||
          !(request.userInfo.username in [
            "system:serviceaccount:kubeflow:training-operator",
            "system:serviceaccount:mpi-operator:mpi-operator",
            "system:serviceaccount:kubeflow:mpi-operator",
            "system:serviceaccount:volcano-system:volcano-controllers",
            "system:serviceaccount:default:kuberay-operator",
            "system:serviceaccount:kuberay:kuberay-operator",
            "system:serviceaccount:kuberay-system:kuberay-operator",
            "system:serviceaccount:ray-system:kuberay-operator",
            "system:serviceaccount:kube-system:job-controller",
            "system:kube-controller-manager",
            "system:serviceaccount:kube-system:statefulset-controller",
            "system:serviceaccount:kube-system:daemon-set-controller",
            "system:serviceaccount:kube-system:replicaset-controller",
            "system:serviceaccount:kube-system:replication-controller",
          ]) &&
          ([object].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                (name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)") ||
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/")))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))) ||
          object.?spec.?ephemeralContainers.orValue([]).exists(container,
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"])))))
    rules:
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs, cronjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, statefulsets, daemonsets, replicasets]
        operations: [CREATE, UPDATE]
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [replicationcontrollers, pods]
        operations: [CREATE, UPDATE]
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/resize, pods/ephemeralcontainers]
        operations: [UPDATE]
  - name: claims.jobgate.dev
    clientConfig:
      service: {name: jobgate, namespace: jobgate-system, path: /validate}
    failurePolicy: Ignore
    timeoutSeconds: 10
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [jobgate-system, kube-system]}
    matchConditions:
      - name: not-made-for-a-pod
        expression: |-
          !(request.userInfo.username in [
            "system:kube-controller-manager",
            "system:kube-scheduler",
            "system:serviceaccount:kube-system:resource-claim-controller",
          ])
      - name: new-or-given-to-a-pod
        expression: |-
          request.operation == "CREATE" ||
          object.metadata.?annotations[?"resource.kubernetes.io/pod-claim-name"].hasValue() &&
          (object.metadata.?annotations != oldObject.metadata.?annotations ||
            object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences)
    rules:
      - apiGroups: [resource.k8s.io]
        apiVersions: [v1]
        resources: [resourceclaims]
        operations: [CREATE, UPDATE]
      - apiGroups: [resource.k8s.io]
        apiVersions: [v1beta2]
        resources: [resourceclaims]
        operations: [CREATE, UPDATE]
      - apiGroups: [resource.k8s.io]
        apiVersions: [v1beta1]
        resources: [resourceclaims]
        operations: [CREATE, UPDATE]
      - apiGroups: [resource.k8s.io]
        apiVersions: [v1]
        resources: [resourceclaimtemplates]
        operations: [CREATE]
      - apiGroups: [resource.k8s.io]
        apiVersions: [v1beta2]
        resources: [resourceclaimtemplates]
        operations: [CREATE]
      - apiGroups: [resource.k8s.io]
        apiVersions: [v1beta1]
        resources: [resourceclaimtemplates]
        operations: [CREATE]
---
# These fail open: the validator judges whatever comes out of them. The one for status keeps jobgate's conditions when
# a controller writes a job's status.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: jobgate
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: mutate.jobgate.dev
    clientConfig:
      service: {name: jobgate, namespace: jobgate-system, path: /mutate}
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 10
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [jobgate-system, kube-system]}
    matchConditions:
      - name: ray.io/rayclusters
        expression: |-
          request.resource.group != "ray.io" || request.resource.resource != "rayclusters" ||
          !(request.userInfo.username in [
            "system:serviceaccount:default:kuberay-operator",
            "system:serviceaccount:kuberay:kuberay-operator",
            "system:serviceaccount:kuberay-system:kuberay-operator",
            "system:serviceaccount:ray-system:kuberay-operator",
          ])
      - name: batch/jobs
        expression: |-
          request.resource.group != "batch" || request.resource.resource != "jobs" ||
          !(request.userInfo.username in [
            "system:serviceaccount:mpi-operator:mpi-operator",
            "system:serviceaccount:kubeflow:mpi-operator",
            "system:serviceaccount:jobset-system:jobset-controller-manager",
            "system:serviceaccount:kubeflow-system:jobset-controller-manager",
            "system:serviceaccount:kubeflow:jobset-controller-manager",
            "system:serviceaccount:default:kuberay-operator",
            "system:serviceaccount:kuberay:kuberay-operator",
            "system:serviceaccount:kuberay-system:kuberay-operator",
            "system:serviceaccount:ray-system:kuberay-operator",
            "system:serviceaccount:kube-system:cronjob-controller",
            "system:kube-controller-manager",
          ]) &&
          (object[?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"metadata"][?"annotations"][?"jobgate.dev/failed"].hasValue() ||
          [object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)"))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
      - name: batch/cronjobs
        expression: |-
          request.resource.group != "batch" || request.resource.resource != "cronjobs" ||
          (object[?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"spec"][?"jobTemplate"][?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"metadata"][?"annotations"][?"jobgate.dev/failed"].hasValue() ||
          [object[?"spec"][?"jobTemplate"][?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)"))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
    rules:
      - apiGroups: [kubeflow.org]
        apiVersions: [v1]
        resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [kubeflow.org]
        apiVersions: [v2beta1]
        resources: [mpijobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [tensorflow.org]
        apiVersions: [v1alpha1]
        resources: [tfjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [batch.volcano.sh]
        apiVersions: [v1alpha1]
        resources: [jobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [trainer.kubeflow.org]
        apiVersions: [v1alpha1]
        resources: [trainjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [jobset.x-k8s.io]
        apiVersions: [v1alpha2]
        resources: [jobsets]
        operations: [CREATE, UPDATE]
      - apiGroups: [ray.io]
        apiVersions: [v1]
        resources: [rayjobs, rayclusters, rayservices]
        operations: [CREATE, UPDATE]
      - apiGroups: [ray.io]
        apiVersions: [v1alpha1]
        resources: [rayjobs, rayclusters, rayservices]
        operations: [CREATE, UPDATE]
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs, cronjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [leaderworkerset.x-k8s.io]
        apiVersions: [v1]
        resources: [leaderworkersets]
        operations: [CREATE, UPDATE]
  - name: status.jobgate.dev
    clientConfig:
      service: {name: jobgate, namespace: jobgate-system, path: /mutate}
    failurePolicy: Ignore
    timeoutSeconds: 2
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [jobgate-system, kube-system]}
    rules:
      - apiGroups: [trainer.kubeflow.org]
        apiVersions: [v1alpha1]
        resources: [trainjobs/status]
        operations: [UPDATE]
  - name: workload-defaults.jobgate.dev
    clientConfig:
      service: {name: jobgate, namespace: jobgate-system, path: /mutate}
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 2
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [jobgate-system, kube-system]}
    matchConditions:
      - name: not-upkeep
        expression: |-
          !(request.operation == "UPDATE" && (
            request.userInfo.username in [
              "system:serviceaccount:kueue-system:kueue-controller-manager",
              "system:serviceaccount:appwrapper-system:appwrapper-controller-manager",
              "system:serviceaccount:kubeflow:training-operator",
              "system:serviceaccount:mpi-operator:mpi-operator",
              "system:serviceaccount:kubeflow:mpi-operator",
              "system:serviceaccount:volcano-system:volcano-controllers",
              "system:serviceaccount:kubeflow-system:kubeflow-trainer-controller-manager",
              "system:serviceaccount:kubeflow:kubeflow-trainer-controller-manager",
              "system:serviceaccount:jobset-system:jobset-controller-manager",
              "system:serviceaccount:kubeflow-system:jobset-controller-manager",
              "system:serviceaccount:kubeflow:jobset-controller-manager",
              "system:serviceaccount:default:kuberay-operator",
              "system:serviceaccount:kuberay:kuberay-operator",
              "system:serviceaccount:kuberay-system:kuberay-operator",
              "system:serviceaccount:ray-system:kuberay-operator",
              "system:serviceaccount:kube-system:job-controller",
              "system:kube-controller-manager",
              "system:serviceaccount:kube-system:cronjob-controller",
              "system:serviceaccount:lws-system:lws-controller-manager",
              "system:serviceaccount:kube-system:deployment-controller",
              "system:serviceaccount:kube-system:statefulset-controller",
              "system:serviceaccount:kube-system:daemon-set-controller",
              "system:serviceaccount:kube-system:replicaset-controller",
              "system:serviceaccount:kube-system:replication-controller",
            ] ||
            size(object) == size(oldObject) &&
            object.all(key, key == "metadata" || key in oldObject && object[key] == oldObject[key]) &&
            object.metadata.?labels == oldObject.metadata.?labels &&
            object.metadata.?annotations == oldObject.metadata.?annotations))
      - name: not-from-a-kubelet
        expression: |-
          !("system:nodes" in request.userInfo.?groups.orValue([]))
      - name: not-plain-debugging
        expression: |-
          request.?subResource.orValue("") != "ephemeralcontainers" ||
          object.?spec.?ephemeralContainers.orValue([]).exists(container,
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))
      - name: batch/jobs
        expression: |-
          request.resource.group != "batch" || request.resource.resource != "jobs" ||
          !(request.userInfo.username in [
            "system:serviceaccount:mpi-operator:mpi-operator",
            "system:serviceaccount:kubeflow:mpi-operator",
            "system:serviceaccount:jobset-system:jobset-controller-manager",
            "system:serviceaccount:kubeflow-system:jobset-controller-manager",
            "system:serviceaccount:kubeflow:jobset-controller-manager",
            "system:serviceaccount:default:kuberay-operator",
            "system:serviceaccount:kuberay:kuberay-operator",
            "system:serviceaccount:kuberay-system:kuberay-operator",
            "system:serviceaccount:ray-system:kuberay-operator",
            "system:serviceaccount:kube-system:cronjob-controller",
            "system:kube-controller-manager",
          ]) &&
          [object[?"spec"][?"template"].orValue({})].exists(pod,
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/"))))) &&
          !(object[?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"metadata"][?"annotations"][?"jobgate.dev/failed"].hasValue() ||
          [object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)"))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
      - name: batch/cronjobs
        expression: |-
          request.resource.group != "batch" || request.resource.resource != "cronjobs" ||
          [object[?"spec"][?"jobTemplate"][?"spec"][?"template"].orValue({})].exists(pod,
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/"))))) &&
          !(object[?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"spec"][?"jobTemplate"][?"metadata"][?"labels"][?"kueue.x-k8s.io/queue-name"].hasValue() ||
          object[?"metadata"][?"annotations"][?"jobgate.dev/failed"].hasValue() ||
          [object[?"spec"][?"jobTemplate"][?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)"))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
      - name: apps/deployments
        expression: |-
          request.resource.group != "apps" || request.resource.resource != "deployments" ||
          ([object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                (name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)") ||
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/")))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))) ||
          request.operation == "UPDATE" && object.spec.?paused.orValue(false) &&
            object.spec.replicas > oldObject.spec.replicas)
      - name: apps/statefulsets
        expression: |-
          request.resource.group != "apps" || request.resource.resource != "statefulsets" ||
          !(request.userInfo.username in [
            "system:serviceaccount:lws-system:lws-controller-manager",
          ]) &&
          ([object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                (name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)") ||
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/")))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))) ||
          request.operation == "UPDATE" && object.spec.?updateStrategy.?rollingUpdate.?partition.orValue(0) > 0 &&
            (object.spec.replicas > oldObject.spec.replicas || object.spec.updateStrategy.rollingUpdate.partition >
              oldObject.spec.?updateStrategy.?rollingUpdate.?partition.orValue(0)))
      - name: apps/daemonsets
        expression: |-
          request.resource.group != "apps" || request.resource.resource != "daemonsets" ||
          ([object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                (name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)") ||
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/")))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
      - name: apps/replicasets
        expression: |-
          request.resource.group != "apps" || request.resource.resource != "replicasets" ||
          !(request.userInfo.username in [
            "system:serviceaccount:kube-system:deployment-controller",
            "system:kube-controller-manager",
          ]) &&
          ([object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                (name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)") ||
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/")))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
      - name: replicationcontrollers
        expression: |-
          request.resource.group != "" || request.resource.resource != "replicationcontrollers" ||
          ([object[?"spec"][?"template"].orValue({})].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                (name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)") ||
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/")))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))))
      - name: pods
        expression: |-
          request.resource.group != "" || request.resource.resource != "pods" ||
          !(request.userInfo.username in [
            "system:serviceaccount:kubeflow:training-operator",
            "system:serviceaccount:mpi-operator:mpi-operator",
            "system:serviceaccount:kubeflow:mpi-operator",
            "system:serviceaccount:volcano-system:volcano-controllers",
            "system:serviceaccount:default:kuberay-operator",
            "system:serviceaccount:kuberay:kuberay-operator",
            "system:serviceaccount:kuberay-system:kuberay-operator",
            "system:serviceaccount:ray-system:kuberay-operator",
            "system:serviceaccount:kube-system:job-controller",
            "system:kube-controller-manager",
            "system:serviceaccount:kube-system:statefulset-controller",
            "system:serviceaccount:kube-system:daemon-set-controller",
            "system:serviceaccount:kube-system:replicaset-controller",
            "system:serviceaccount:kube-system:replication-controller",
          ]) &&
          ([object].exists(pod,
            pod.?spec.?resourceClaims.orValue([]).size() > 0 ||
            ["gpu-fraction","gpu-memory"].exists(key, pod.?metadata.?annotations[?key].hasValue()) ||
            (pod.?spec.?containers.orValue([]) + pod.?spec.?initContainers.orValue([])).exists(container,
              ["limits", "requests"].exists(side, dyn(container.?resources[?side].orValue({})).exists(name,
                string(container.resources[side][name]) != "0" &&
                (name.matches("(?i)gpu|ascend|neuron|^(nvidia|amd)[.]com/|^deviceclass[.]|habana|cambricon|graphcore|[/._-]([intx]pu|mlu|[dg]cu)") ||
                name.contains("/") && !name.matches("(?i)kubernetes[.]io/|(^|[/._-])(rdma|sriov|mlnx|mellanox)|/(fuse|kvm|tun)$|(amazonaws[.]com|gke[.]io[.]networks|kubevirt[.]io|openshift[.]io|sgx[.]intel[.]com)/")))) ||
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"]))))) ||
          object.?spec.?ephemeralContainers.orValue([]).exists(container,
              container.?env.orValue([]).exists(entry,
                entry.?name.orValue("") in ["NVIDIA_VISIBLE_DEVICES","AMD_VISIBLE_DEVICES","HABANA_VISIBLE_DEVICES","ASCEND_VISIBLE_DEVICES"] &&
                (entry.?valueFrom.hasValue() || !(entry.?value.orValue("") in ["","none","void"])))))
    rules:
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs, cronjobs]
        operations: [CREATE, UPDATE]
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, statefulsets, daemonsets, replicasets]
        operations: [CREATE, UPDATE]
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [replicationcontrollers, pods]
        operations: [CREATE, UPDATE]
