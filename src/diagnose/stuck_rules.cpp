#include "diagnose/diagnosis.h"

namespace jobgate {
namespace stuck {
namespace {

// A warning is a cause that passes by itself.
constexpr RuleInfo kStuckRules[] = {
    {.id = kNoOperator,
     .why = "No controller has acted on the job: it has no status and no children, or Kueue admitted it and did not "
            "resume it.",
     .example = "{kind: PyTorchJob, status: {}}",
     .fix = "Check that the operator for this kind runs, and read its log."},
    {.id = kNoScheduler,
     .why = "No scheduler has looked at the pods. A scheduler that is absent or misspelt leaves no condition and no "
            "event.",
     .example = "{kind: Pod, spec: {schedulerName: volcanoo}, status: {phase: Pending}}",
     .fix = "Correct schedulerName, or start that scheduler."},
    {.id = kRefused,
     .why = "The API server refuses a pod or another child of the job, as for a missing ServiceAccount, Pod Security "
            "or a webhook. Only an event tells of it.",
     .example =
         R"({kind: Event, type: Warning, reason: FailedCreatePod, message: 'pods is forbidden: serviceaccount "trainer" not found'})",
     .fix = "Correct what the message names."},
    {.id = kQuotaInUse,
     .severity = Severity::kWarning,
     .why = "Other pods use up a ResourceQuota of the namespace, so the job's pods are refused for now.",
     .example = "{kind: Event, type: Warning, reason: FailedCreatePod, message: 'exceeded quota: team, requested: "
                "pods=1, used: pods=8, limited: pods=8'}",
     .fix = "Wait, or have the quota raised."},
    {.id = kQueueMissing,
     .why = "The job's queue does not exist, or leads to a ClusterQueue that does not.",
     .example =
         R"({kind: Workload, status: {conditions: [{type: QuotaReserved, status: 'False', message: "LocalQueue gpus doesn't exist"}]}})",
     .fix = "Create the queue, or name another."},
    {.id = kQueueStopped,
     .why = "The job's queue is stopped or closed, lacks a flavor, a Topology or an active admission check, or is "
            "StrictFIFO with a job at its head that it does not admit even when idle.",
     .example = "{kind: Workload, status: {conditions: [{type: QuotaReserved, status: 'False', message: ClusterQueue "
                "main is inactive}]}}",
     .fix = "Have the queue resumed, or name another."},
    {.id = kQueueTooSmall,
     .why = "The job needs more than its queue could give even if nothing else ran.",
     .example = R"({kind: Queue, metadata: {name: night}, spec: {capability: {nvidia.com/gpu: 8}}}
---
{kind: PodGroup, metadata: {name: asr}, spec: {queue: night, minResources: {nvidia.com/gpu: 16}}})",
     .fix = "Ask for less, or use a larger queue."},
    {.id = kQueueMismatch,
     .why = "The queue does not take the job's namespace or its claims, has no quota for one of its resources, has no "
            "flavor or topology domain that suits its pods, or only holds other queues.",
     .example = "{kind: Workload, status: {conditions: [{type: QuotaReserved, status: 'False', message: resource "
                "memory unavailable in ClusterQueue}]}}",
     .fix = "Change the job to suit the queue, or name another."},
    {.id = kQueueBusy,
     .severity = Severity::kWarning,
     .why = "The job waits its turn in a queue of Kueue, Volcano or KAI. Nothing is wrong.",
     .example = "{kind: Workload, status: {conditions: [{type: QuotaReserved, status: 'False', message: 'insufficient "
                "unused quota for cpu in flavor a, 2 more needed'}]}}",
     .fix = "Wait, or ask for less."},
    {.id = kSuspended,
     .why = "The job is suspended or asks for no pods, and no queue will resume it.",
     .example = "{kind: PyTorchJob, spec: {runPolicy: {suspend: true}}}",
     .fix = "Resume the job."},
    {.id = kElsewhere,
     .severity = Severity::kWarning,
     .why = "Another controller, such as MultiKueue, manages the job, and its pods are not in this cluster.",
     .example = "{kind: PyTorchJob, spec: {runPolicy: {managedBy: kueue.x-k8s.io/multikueue}}}",
     .fix = "Ask on the cluster that runs it."},
    {.id = kDeleting,
     .severity = Severity::kWarning,
     .why = "The job is being deleted, or one of its pods is and has no replacement yet.",
     .example = "{kind: PyTorchJob, metadata: {deletionTimestamp: '2026-06-01T11:59:00Z'}}",
     .fix = "Wait, or check the controllers that own its finalizers."},
    {.id = kGated,
     .severity = Severity::kWarning,
     .why = "The pods have a scheduling gate, and no scheduler looks at them until its controller removes it.",
     .example = "{kind: Pod, spec: {schedulingGates: [{name: kueue.x-k8s.io/admission}]}, status: {phase: Pending}}",
     .fix = "Wait for that controller."},
    {.id = kNoNodeFits,
     .why =
         "The pods would not fit even if the cluster were empty, every node were ready and every known pool had grown.",
     .example = R"(kind: Pod
spec: {nodeSelector: {pool: b200}}
status: {conditions: [{type: PodScheduled, status: 'False'}]}
---
kind: Node
metadata: {name: gpu-0, labels: {pool: h100}})",
     .fix = "Change the pods' requests, selector or tolerations, or have a node added."},
    {.id = kBlocksItself,
     .why = "The job's pods that have a node leave no place for the rest, and wait for them. The scheduler never moves "
            "a pod.",
     .example = R"(kind: Pod
spec: {nodeName: gpu-0}
status: {phase: Running}
---
kind: Pod
spec: {nodeSelector: {rack: a}}
status: {conditions: [{type: PodScheduled, status: 'False'}]}
---
kind: Node
metadata: {name: gpu-0, labels: {rack: a}}
status: {allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 1}}
---
kind: Node
metadata: {name: gpu-1, labels: {rack: b}}
status: {allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8}})",
     .fix = "Delete the pods that have a node, or use gang scheduling."},
    {.id = kUnschedulable,
     .why = "The scheduler has turned the pods down, and the objects that could be read do not say whether that will "
            "pass.",
     .example = "{kind: Pod, status: {conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}]}}",
     .fix = "Read the scheduler's message, or ask someone who may list nodes and pods."},
    {.id = kNodesBusy,
     .severity = Severity::kWarning,
     .why = "No node has room for the pods now. One may when other pods end, or when a node comes back.",
     .example = R"(kind: Pod
status: {conditions: [{type: PodScheduled, status: 'False'}]}
---
kind: Node
metadata: {name: gpu-0}
spec: {unschedulable: true}
status: {allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8}})",
     .fix = "Wait, or ask for less."},
    {.id = kScalingUp,
     .severity = Severity::kWarning,
     .why = "The pods need a new node. An autoscaler is adding one, is at a limit, or is refused one by its cloud.",
     .example = "{kind: Pod, status: {conditions: [{type: PodScheduled, status: 'False'}]}}\n---\n{kind: Event, "
                "reason: TriggeredScaleUp, message: pod triggered scale-up}",
     .fix = "Wait for the new nodes."},
    {.id = kPartialGang,
     .why = "Some of the job's pods hold GPUs and do no work, while the rest wait for a node.",
     .example = "{kind: Pod, spec: {containers: [{resources: {limits: {nvidia.com/gpu: 8}}}]}, status: {phase: "
                "Running}}\n---\n{kind: Pod, status: {conditions: [{type: PodScheduled, status: 'False'}]}}",
     .fix = "Remove the other pods' cause, or use gang scheduling."},
    {.id = kMissingClaim,
     .why =
         "A pod is not scheduled while a PersistentVolumeClaim, a ResourceClaim or the template of one does not exist.",
     .example = R"(kind: Pod
spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}
status: {conditions: [{type: PodScheduled, status: 'False'}]})",
     .fix = "Create it, or correct its name."},
    {.id = kUnboundClaim,
     .why = "A pod is not scheduled while a claim that it mounts has no volume, or a claim of devices has no class.",
     .example = R"(kind: Pod
spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}
status: {conditions: [{type: PodScheduled, status: 'False'}]}
---
kind: PersistentVolumeClaim
metadata: {name: data}
status: {phase: Pending})",
     .fix = "Check the claim's storage class and its events."},
    {.id = kImage,
     .why = "The image does not exist, may not be pulled, or has a name that is not valid.",
     .example = "{kind: Pod, status: {containerStatuses: [{state: {waiting: {reason: ErrImagePull, message: manifest "
                "unknown}}}]}}",
     .fix = "Correct the image, or add an imagePullSecret."},
    {.id = kRegistry,
     .why = "The image's registry does not answer, limits its rate, or cannot be found or trusted.",
     .example =
         "{kind: Pod, status: {containerStatuses: [{state: {waiting: {reason: ErrImagePull, message: i/o timeout}}}]}}",
     .fix = "Check the registry's name, and otherwise wait."},
    {.id = kMissingSecret,
     .why =
         "A Secret, or a key of one, that the pods need does not exist. They hold their nodes while they wait for it.",
     .example =
         R"({kind: Pod, status: {containerStatuses: [{state: {waiting: {reason: CreateContainerConfigError, message: 'secret "hub" not found'}}}]}})",
     .fix = "Create the Secret, or correct its name."},
    {.id = kMissingConfigMap,
     .why = "A ConfigMap, or a key of one, that the pods need does not exist. They hold their nodes while they wait "
            "for it.",
     .example =
         R"({kind: Pod, status: {containerStatuses: [{state: {waiting: {reason: CreateContainerConfigError, message: 'configmap "run" not found'}}}]}})",
     .fix = "Create the ConfigMap, or correct its name."},
    {.id = kContainerConfig,
     .why = "The node cannot create a container, as when runAsNonRoot meets an image that runs as root.",
     .example = "{kind: Pod, status: {containerStatuses: [{state: {waiting: {reason: CreateContainerConfigError, "
                "message: image will run as root}}}]}}",
     .fix = "Correct what the message names."},
    {.id = kMount,
     .why = "The node cannot mount one of the pod's volumes.",
     .example = "{kind: Pod, spec: {nodeName: gpu-0}}\n---\n{kind: Event, type: Warning, reason: FailedMount, message: "
                "access denied by server}",
     .fix = "Correct the volume, or check its server or driver."},
    {.id = kAttach,
     .why = "A disk cannot be attached to the pod's node, often because a pod on another node has it.",
     .example = "{kind: Pod, spec: {nodeName: gpu-0}}\n---\n{kind: Event, type: Warning, reason: FailedAttachVolume, "
                "message: Multi-Attach error}",
     .fix = "Use a ReadWriteMany claim, or one claim for each pod."},
    {.id = kSandbox,
     .why = "The node cannot set up the pod's network or runtime.",
     .example = "{kind: Pod, spec: {nodeName: gpu-0}}\n---\n{kind: Event, type: Warning, reason: "
                "FailedCreatePodSandBox, message: no IP addresses available}",
     .fix = "Check the node's network plugin and container runtime."},
    {.id = kDevice,
     .why = "The pod has a node, which cannot give it its devices: a driver or a device plugin is down, or the devices "
            "are not healthy.",
     .example = "{kind: Pod, spec: {nodeName: gpu-0}}\n---\n{kind: Event, type: Warning, reason: "
                "FailedPrepareDynamicResources}",
     .fix = "Check the node's driver and device plugin."},
    {.id = kStarting,
     .severity = Severity::kWarning,
     .why = "The pods have nodes, and are pulling images or running init containers. No fault has shown.",
     .example = "{kind: Pod, status: {containerStatuses: [{state: {waiting: {reason: "
                "ContainerCreating}}}]}}\n---\n{kind: Event, reason: Pulling}",
     .fix = "Wait."},
    {.id = kWaitsForPeer,
     .severity = Severity::kWarning,
     .why = "The pods wait for another pod of the job, in an init container that the operator adds or in their gang.",
     .example = "{kind: Pod, status: {initContainerStatuses: [{name: init-pytorch, state: {running: {startedAt: "
                "'2026-06-01T11:59:00Z'}}}]}}",
     .fix = "Remove the other pod's cause, or check the cluster's DNS."},
    {.id = kNotReady,
     .severity = Severity::kWarning,
     .why = "The pods have started and are not ready, as while a probe fails.",
     .example = "{kind: Pod, status: {phase: Running, conditions: [{type: Ready, status: 'False', lastTransitionTime: "
                "'2026-06-01T11:59:00Z'}]}}",
     .fix = "Check the readiness probe and the log."},
    {.id = kNodeLost,
     .why = "A pod's node no longer reports. The pod's status stays Running, and its peers wait for it.",
     .example = "{kind: Pod, spec: {nodeName: gpu-0}, status: {phase: Running, conditions: [{type: Ready, status: "
                "'False'}, {type: ContainersReady, status: 'True'}]}}",
     .fix = "Have the node mended, or delete the pod by force once the node is known to be off."},
    {.id = kRestartLoop,
     .why = "The job's pods are replaced over and over, so none of them shows a restart, and the job looks well in "
            "between.",
     .example =
         "{kind: Event, type: Warning, reason: PyTorchJobRestarting, count: 8, firstTimestamp: '2026-06-01T11:50:00Z'}",
     .fix = "Read the log of the pod that fails, before it is replaced."},
    {.id = kCrashLoop,
     .why = "A container exits soon after each start, and is restarted.",
     .example = "{kind: Pod, status: {phase: Running, containerStatuses: [{restartCount: 5, state: {waiting: {reason: "
                "CrashLoopBackOff}}, lastState: {terminated: {exitCode: 1}}}]}}",
     .fix = "Read the container's log."},
    {.id = kOutOfMemory,
     .why = "A container was killed for the memory that it used. A GPU that runs out of memory shows as an exit code "
            "instead.",
     .example = "{kind: Pod, status: {phase: Failed, containerStatuses: [{state: {terminated: {reason: OOMKilled, "
                "exitCode: 137}}}]}}",
     .fix = "Raise the container's memory, or use less."},
    {.id = kExitCode,
     .why = "The pod that failed first exited with an error. The other pods of a distributed job then fail too.",
     .example = "{kind: Pod, status: {phase: Failed, containerStatuses: [{state: {terminated: {exitCode: 1}}}]}}",
     .fix = "Read that pod's log."},
    {.id = kEvicted,
     .why = "The pod that failed first was evicted, or turned away by its node.",
     .example = "{kind: Pod, status: {phase: Failed, reason: Evicted}}",
     .fix = "Run the job again, and request as much as it uses."},
    {.id = kPreempted,
     .why = "The pod that failed first had to make room for one of higher priority.",
     .example = "{kind: Pod, status: {phase: Failed, conditions: [{type: DisruptionTarget, status: 'True', reason: "
                "PreemptionByScheduler}]}}",
     .fix = "Run the job again from a checkpoint."},
    {.id = kDeadline,
     .why = "The job, or one of its pods, ran for as long as its deadline allows.",
     .example = "{kind: PyTorchJob, status: {conditions: [{type: Failed, status: 'True', reason: DeadlineExceeded}]}}",
     .fix = "Raise the deadline, or continue in a new job."},
    {.id = kMarkedFailed,
     .why = "jobgate marked the job failed, as a policy asks, because it was invalid or stuck.",
     .example = "{kind: PyTorchJob, status: {conditions: [{type: Failed, status: 'True', reason: InvalidJob, message: "
                "'spec: ...'}]}}",
     .fix = "Correct what the message names, then delete the job and create it again."},
    {.id = kFailed,
     .why = "The job has failed, and no pod is left to tell how.",
     .example = "{kind: PyTorchJob, status: {conditions: [{type: Failed, status: 'True', reason: PyTorchJobFailed}]}}",
     .fix = "Read the status, and have the operator keep the pods next time."},
    {.id = kWarning,
     .why = "The job is not running, and all that tells why is a Warning that jobgate does not know. The message "
            "quotes it.",
     .example = "{kind: Pod, spec: {nodeName: gpu-0}}\n---\n{kind: Event, type: Warning, reason: FailedSync}",
     .fix = "Act on what the Warning says."},
    {.id = kUnknown,
     .why = "The job is not running, and nothing that jobgate read says why. The message lists what it read.",
     .example = "{kind: PyTorchJob, status: {conditions: [{type: Created, status: 'True'}]}}",
     .fix = "Read the operator's log."},
};

}  // namespace
}  // namespace stuck

std::span<const RuleInfo> StuckRules() {
  static const std::vector<RuleInfo> kAll = [] {
    std::vector<RuleInfo> all(std::begin(stuck::kStuckRules), std::end(stuck::kStuckRules));
    for (const QueueSystem* system : QueueSystems())
      all.insert(all.end(), system->info().stuck_rules.begin(), system->info().stuck_rules.end());
    return all;
  }();
  return kAll;
}

}  // namespace jobgate
