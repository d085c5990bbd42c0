#include <gmock/gmock.h>

#include "base/text.h"
#include "document/yaml/reader.h"
#include "validate/cluster/clusters.h"
#include "validate/cluster/fit.h"

namespace jobgate::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

struct FitCase {
  const char* name;
  std::string cluster;
  Json job;
  const char* expected;  // The start of the only line; empty for none.
};

// For a cluster with fixed nodes, and the job with its defaults.
Strings FitLines(const Context& cluster, const Json& job) {
  const Gate gate;
  const Json stored = gate.Stored(job);
  const Kind& kind = *gate.RequestFor(stored).kind;
  const Tree tree(stored);
  return ClusterLines({.findings = CheckFit(kind, kind.Read(tree.root(), "default", cluster),
                                            {.fixed_nodes = true, .queue_systems = QueueSystems()})});
}

// A trimmed object must get the verdict of the whole one, so each case is judged against both.
void ExpectFit(const std::vector<FitCase>& cases) {
  for (const FitCase& c : cases) {
    SCOPED_TRACE(c.name);
    const Strings lines = FitLines(TestCluster(c.cluster), c.job);
    EXPECT_EQ(lines, FitLines(TestCluster(c.cluster, /*trimmed=*/false), c.job));
    if (*c.expected == '\0') {
      EXPECT_EQ(lines, Strings{});
    } else {
      EXPECT_THAT(lines, ElementsAre(StartsWith(c.expected)));
    }
  }
}

Json PyTorch(int workers, const std::string& worker, const std::string& master = "", std::string_view spec = "") {
  Json job =
      Yaml(fmt::format("{{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {{name: j}}, "
                       "spec: {{pytorchReplicaSpecs: {{Worker: {{replicas: {}, template: {}}}}}, {}}}}}",
                       workers, worker, spec));
  return master.empty() ? job
                        : With(job, "/spec/pytorchReplicaSpecs/Master", "{replicas: 1, template: " + master + "}");
}

std::string Torch(int gpus, std::string_view spec = "", std::string_view container = "") {
  return TemplateYaml("pytorch", gpus, spec, container);
}

Json VolcanoTasks(int first_gpus, int second_gpus, std::string_view spec) {
  return Yaml(
      fmt::format("{{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {{name: j}}, spec: {{tasks: ["
                  "{{name: a, replicas: 2, template: {}}}, {{name: b, replicas: 2, template: {}}}], {}}}}}",
                  TemplateYaml("c", first_gpus), TemplateYaml("c", second_gpus), spec));
}

Json TwoJobs(std::string_view second) {
  return Yaml(fmt::format(
      "{{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {{name: j}}, spec: {{replicatedJobs: ["
      "{{name: a, template: {{spec: {{template: {0}}}}}}}, {{name: b, template: {{spec: {{template: {0}}}}}, "
      "{1}}}]}}}}",
      TemplateYaml("c", 8), second));
}

Json Queued(Json job) { return With(std::move(job), "/metadata/labels", "{kueue.x-k8s.io/queue-name: team}"); }

std::string Level(std::string_view level, std::string_view version = "latest") {
  return fmt::format(
      "{{kind: Namespace, metadata: {{name: default, labels: {{pod-security.kubernetes.io/enforce: {}, "
      "pod-security.kubernetes.io/enforce-version: {}}}}}}}",
      level, version);
}

std::string Object(std::string_view kind, std::string_view name, std::string_view rest) {
  return fmt::format("---\n{{kind: {}, metadata: {{name: {}}}, {}}}\n", kind, name, rest);
}

std::string GpuQuota(int gpus) {
  return Object("ResourceQuota", "q", fmt::format("spec: {{hard: {{requests.nvidia.com/gpu: {}}}}}", gpus));
}

// `flavors` are pairs of a flavor's name and its quota of GPUs.
std::string GpuQueue(std::string_view kind, std::string_view name,
                     const std::vector<std::pair<const char*, const char*>>& flavors, std::string_view spec) {
  std::string list;
  for (const auto& [flavor, quota] : flavors)
    list += fmt::format("{{name: {}, resources: [{{name: nvidia.com/gpu, {}}}]}}, ", flavor, quota);
  return Object(
      kind, name,
      fmt::format("spec: {{resourceGroups: [{{coveredResources: [nvidia.com/gpu], flavors: [{}]}}], {}}}", list, spec));
}

std::string Kueue(const std::vector<std::pair<const char*, const char*>>& flavors,
                  std::string_view spec = "namespaceSelector: {}") {
  return Object("LocalQueue", "team", "spec: {clusterQueue: cq}") + GpuQueue("ClusterQueue", "cq", flavors, spec) +
         Object("ResourceFlavor", "a",
                "spec: {nodeLabels: {gpu: A100}, tolerations: [{key: spot, operator: Exists}]}") +
         Object("ResourceFlavor", "h", "spec: {nodeLabels: {gpu: H100}}") +
         Object("ResourceFlavor", "t", "spec: {nodeTaints: [{key: vip, effect: NoSchedule}]}");
}

constexpr const char* kEight = "nvidia.com/gpu: 8, cpu: 16, memory: 64Gi";
constexpr const char* kHardened =
    "securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, seccompProfile: {type: RuntimeDefault}, "
    "capabilities: {drop: [ALL]}}";

TEST(ClusterRules, EachExampleBreaksItsRule) {
  for (const RuleInfo* rule : BuiltInCatalog().rules()) {
    if (!rule->id.starts_with("cluster/")) continue;
    const size_t last = rule->example.rfind("---\n");
    const bool alone = last == std::string_view::npos;
    std::string text(rule->example.substr(alone ? 0 : last + 4));
    if (const size_t dots = text.find("..."); dots != std::string::npos) text.replace(dots, 3, TemplateYaml("jax", 0));
    Json job = Yaml(text);
    job.emplace("apiVersion", "kubeflow.org/v1");
    job["metadata"]["name"] = "example";
    const TestCluster cluster(rule->example.substr(0, alone ? 0 : last));
    EXPECT_THAT(FitLines(cluster, job), ElementsAre(HasSubstr(fmt::format(" {}: ", rule->id.substr(8))))) << rule->id;
  }
}

TEST(ClusterRules, PodSecurity) {
  const char* lock = "securityContext: {capabilities: {add: [IPC_LOCK]}}";
  const char* newer_sysctl = "securityContext: {sysctls: [{name: net.ipv4.tcp_notsent_lowat, value: '1'}]}";
  const char* sysctl = "securityContext: {sysctls: [{name: net.ipv4.tcp_rmem, value: '1'}]}";
  ExpectFit({
      {"a capability", Level("baseline"), Workers(2, 0, "", lock),
       R"(error pod-security: namespace default enforces the baseline Pod Security level, which refuses each Worker for the capability "IPC_LOCK")"},
      {"privileged", Level("privileged"), Workers(2, 0, "", lock), ""},
      {"a sysctl that is safe now", Level("baseline"), Workers(2, 0, sysctl), ""},
      {"and was not then", Level("baseline", "v1.31"), Workers(2, 0, sysctl), "error pod-security"},
      {"one that is safe from 1.37", Level("baseline", "v1.37"), Workers(2, 0, newer_sysctl), ""},
      {"and not in 1.36", Level("baseline", "v1.36"), Workers(2, 0, newer_sysctl), "error pod-security"},
      {"a plain pod", Level("restricted"), Workers(2, 0), "error pod-security"},
      {"a hardened one", Level("restricted"), Workers(2, 0, "", kHardened), ""},
      {"the operator's container may have been replaced", Level("restricted"),
       PyTorch(1, Torch(0, "", kHardened), Torch(0, "", kHardened)), "warning pod-security"},
  });
}

TEST(ClusterRules, LimitRangesAndQuotas) {
  const auto range = [](std::string_view item, std::string_view name = "r") {
    return Object("LimitRange", name, fmt::format("spec: {{limits: [{}]}}", item));
  };
  const auto quota = [](std::string_view spec) {
    return Object("ResourceQuota", "q", fmt::format("spec: {{{}}}", spec));
  };
  const char* four = "resources: {requests: {cpu: 4}}";
  const std::string low_default = range("{type: Container, default: {cpu: 2}}");
  ExpectFit({
      {"a request above the default limit", low_default, Workers(1, 0, "", four),
       R"(error limit-range: container "jax" of the Worker requests 4 CPUs and has no limit, so a LimitRange gives it the lower limit of 2)"},
      {"defaults that compete", low_default + range("{type: Container, default: {cpu: 8}}", "s"),
       Workers(1, 0, "", four), "warning limit-range"},
      {"at the maximum", range("{type: Container, max: {nvidia.com/gpu: 8}}"), Workers(1, 8), ""},
      {"a pod's maximum needs a limit", range("{type: Pod, max: {cpu: 8}}"), Workers(1, 0, "", four),
       "error limit-range: the Worker has no cpu limit"},
      {"a default counts against a quota", range("{type: Container, max: {nvidia.com/gpu: 4}}") + GpuQuota(7),
       Workers(2, 0),
       "error quota: the job needs 8 GPUs at once (Worker 2 \u00d7 4), and the ResourceQuota \"q\" allows "
       "requests.nvidia.com/gpu=7"},
      {"what is in use is no finding",
       Object("ResourceQuota", "q", "spec: {hard: {pods: 2}}, status: {used: {pods: 2}}"), Workers(2, 0), ""},
      {"keys that limit nothing", quota("hard: {nvidia.com/gpu: 0, limits.nvidia.com/gpu: 0}"), Workers(1, 1), ""},
      {"a value must be stated", quota("hard: {limits.memory: 1Ti}"), Workers(1, 1),
       "error quota: the ResourceQuota \"q\" counts limits.memory"},
      {"overhead", quota("hard: {cpu: 4}") + Object("RuntimeClass", "kata", "overhead: {podFixed: {cpu: 1m}}"),
       Workers(1, 0, "runtimeClassName: kata", four), "error quota: the job needs 4001m CPUs"},
      {"the default class is in scope",
       quota("hard: {pods: 0}, scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: "
             "[low]}]}") +
           Object("PriorityClass", "low", "value: 1, globalDefault: true"),
       Workers(1, 0), "error quota"},
      {"out of scope", quota("hard: {pods: 0}, scopes: [Terminating]"), Workers(1, 0), ""},
      {"an elastic job's minimum", GpuQuota(16),
       PyTorch(4, Torch(8), "", "elasticPolicy: {minReplicas: 2, maxReplicas: 4}"), ""},
      {"a JobSet's whole", GpuQuota(8), TwoJobs(""), "error quota: the job needs 16 GPUs"},
      {"but not a stage that has ended", GpuQuota(8), TwoJobs("dependsOn: [{name: a, status: Complete}]"), ""},
      {"a gang's smallest pods", GpuQuota(10), VolcanoTasks(8, 1, "minAvailable: 3"), ""},
      {"are still too large", GpuQuota(9), VolcanoTasks(8, 1, "minAvailable: 3"), "error quota: the job needs 10 GPUs"},
  });
}

TEST(ClusterRules, ADoubtfulBreachHidesNoCertainOne) {
  const auto at_most = [](std::string_view name, std::string_view cpu) {
    return Object("LimitRange", name, fmt::format("spec: {{limits: [{{type: Pod, max: {{cpu: {}}}}}]}}", cpu));
  };
  // Only the operator's init container, which may have been replaced, takes the Worker past the first.
  const std::string doubtful = at_most("a", "80m");
  const Json job =
      PyTorch(1, Torch(0, "", "resources: {limits: {cpu: 60m}}"), Torch(0, "", "resources: {limits: {cpu: 1m}}"));
  EXPECT_THAT(FitLines(TestCluster(doubtful), job), ElementsAre(StartsWith("warning limit-range")));
  EXPECT_THAT(FitLines(TestCluster(doubtful + at_most("b", "50m")), job),
              ElementsAre(StartsWith("warning limit-range"), StartsWith("error limit-range")));
}

TEST(ClusterRules, References) {
  const auto claim = [](std::string_view mode) {
    return Object("PersistentVolumeClaim", "data", fmt::format("spec: {{accessModes: [{}]}}", mode));
  };
  const char* mounts = "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]";
  ExpectFit({
      {"said once for all roles", "",
       PyTorch(1, Torch(0, "serviceAccountName: sa"), Torch(0, "serviceAccountName: sa")),
       R"(warning service-account: the ServiceAccount "sa" does not exist in namespace default)"},
      {"another namespace's does not count", "{kind: ServiceAccount, metadata: {name: sa, namespace: other}}",
       Workers(1, 0, "serviceAccountName: sa"), "warning service-account"},
      {"MPIJob v1 makes its launcher's", "",
       With(Example("mpijob-v1"), "/spec/mpiReplicaSpecs/Launcher/template/spec/serviceAccountName", "sa"), ""},
      {"Volcano hands its class to its pods", "", VolcanoTasks(0, 0, "priorityClassName: high"),
       "warning priority-class"},
      {"a stated priority", Object("PriorityClass", "high", "value: 5"),
       Workers(1, 0, "priorityClassName: high, priority: 6"), "error priority-class"},
      {"a selector against the class's", Object("RuntimeClass", "r", "scheduling: {nodeSelector: {a: b}}"),
       Workers(1, 0, "runtimeClassName: r, nodeSelector: {a: c}"), "error runtime-class"},
      {"one pod's claim", claim("ReadWriteOncePod"), Workers(2, 0, mounts), "error claim: 2 pods mount"},
      {"for one pod", claim("ReadWriteOncePod"), Workers(1, 0, mounts), ""},
      {"one node's claim", claim("ReadWriteOnce"), Workers(2, 0, mounts), "warning claim: 2 pods mount"},
      {"on the only node", claim("ReadWriteOnce") + NodesYaml(1, "n", kEight), Workers(2, 0, mounts), ""},
      {"an optional Secret", "", Workers(1, 0, "volumes: [{name: s, secret: {secretName: s, optional: true}}]"), ""},
  });
}

TEST(ClusterRules, Nodes) {
  const std::string two = NodesYaml(2, "a", kEight, "gpu: A100, zone: z");
  const std::string four = two + NodesYaml(2, "h", "nvidia.com/gpu: 4, cpu: 64, memory: 1Ti", "gpu: H100, zone: z");
  const auto tainted = [](std::string_view key) {
    return NodesYaml(2, "t", kEight, "", fmt::format("taints: [{{key: {}, effect: NoSchedule}}]", key));
  };
  const auto apart = [](std::string_view key) {
    return fmt::format(
        "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
        "[{{labelSelector: {{matchLabels: {{app: a}}}}, topologyKey: {}}}]}}}}",
        key);
  };
  const char* many_cpus = "resources: {limits: {nvidia.com/gpu: 8, cpu: 32}}";
  ExpectFit({
      {"too large", four, Workers(2, 16),
       "error node: each Worker needs 16 GPUs, and the largest node that it may use has 8"},
      {"too large for what it selects", four, Workers(2, 8, "nodeSelector: {gpu: H100}"),
       "error node: each Worker needs 8 GPUs, and the largest node that it may use has 4"},
      {"no node has both", four, Workers(1, 0, "", many_cpus),
       "error node: the Worker needs 32 CPUs, and the largest node with 8 GPUs that it may use has 16"},
      {"a near miss", four, Workers(1, 1, "nodeSelector: {gpu: h100}"),
       "error node: no node has gpu=h100; there are A100 and H100"},
      {"the last constraint", four, Workers(1, 1, "nodeSelector: {gpu: A100, kubernetes.io/hostname: h-0}"),
       "error node: of the 2 nodes that the Worker may otherwise use, none has kubernetes.io/hostname=h-0; there are "
       "a-0 and a-1"},
      {"a taint", tainted("vip") + NodesYaml(1, "c", "cpu: 4"), Workers(1, 1),
       "error node: the Worker does not tolerate the taint vip:NoSchedule of the 2 nodes that would be large enough"},
      {"the resource's own taint", tainted("nvidia.com/gpu"), Workers(1, 1), ""},
      {"a node that is starting", tainted("node.kubernetes.io/not-ready"), Workers(1, 1), "warning node"},
      {"a cordon", NodesYaml(1, "c", kEight, "", "unschedulable: true") + two, Workers(3, 8), "warning gang"},
      {"a device plugin that restarts",
       Object("Node", "n", "status: {allocatable: {nvidia.com/gpu: 0}, capacity: {nvidia.com/gpu: 8}}"), Workers(1, 8),
       "warning node"},
      {"a DeviceClass",
       NodesYaml(1, "c", "cpu: 4") + Object("DeviceClass", "g", "spec: {extendedResourceName: nvidia.com/gpu}") +
           Object("ResourceSlice", "s",
                  "spec: {driver: d, nodeName: c-0, pool: {name: p}, devices: [{name: a}, {name: b}]}"),
       Workers(1, 2), ""},
      {"another scheduler", two, Workers(1, 16, "schedulerName: shares"), "warning node"},
      {"no nodes at all", "", Workers(1, 16), ""},
      {"an exact fit", four, Workers(6, 4), ""},
      {"one too many", four, Workers(7, 4),
       "error gang: 7 Worker pods must run at once, each with 4 GPUs, and the 4 nodes that they may use would hold 6 "
       "if empty"},
      {"GPUs that are left over", two, Workers(3, 5), "error gang"},
      {"with the Master", two, PyTorch(2, Torch(8), Torch(1)),
       "error gang: 3 pods must run at once (Master 1 with 1 GPU + Worker 2 with 8 GPUs)"},
      {"the Master takes the gaps", two, PyTorch(2, Torch(6), Torch(2)), ""},
      {"but cannot be split", two, PyTorch(2, Torch(6), Torch(3)), "error gang"},
      {"the operator's port", two, Workers(3, 1, "hostNetwork: true"),
       "error gang: 3 Worker pods must run at once, each with a node to itself, for the host port 6666"},
      {"anti-affinity", two, Workers(3, 1, apart("kubernetes.io/hostname")), "error gang"},
      {"by zone", four, Workers(2, 1, apart("zone")),
       "error gang: the anti-affinity of each Worker allows one pod for each zone"},
      {"the Workers avoid the Master too", two, PyTorch(2, Torch(1, apart("kubernetes.io/hostname")), Torch(1)),
       "error gang: 3 pods must run at once"},
      {"and there is room", four, PyTorch(3, Torch(1, apart("kubernetes.io/hostname")), Torch(1)), ""},
      {"two roles, by zone", four, PyTorch(1, Torch(1, apart("zone")), Torch(1)),
       "error gang: the anti-affinity of the Master and the Worker allows one pod for each zone; there are 2 pods, and "
       "the nodes that they may use are in 1"},
      {"a zone with no GPUs", two + NodesYaml(1, "c", "cpu: 4", "zone: west"), Workers(2, 1, apart("zone")),
       "error gang"},
      {"Kueue may give its pods a toleration", tainted("vip"),
       Queued(Yaml("{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: {name: j}, "
                   "spec: {leaderWorkerTemplate: {workerTemplate: " +
                   TemplateYaml("c", 1) + "}}}")),
       "warning queue: the LocalQueue"},
      {"a task that the gang can do without", two, VolcanoTasks(16, 1, "minAvailable: 2"), "warning node"},
  });
}

TEST(ClusterRules, Queues) {
  const char* eight = "nominalQuota: 8";
  const char* member = "namespaceSelector: {}, cohortName: c";
  const auto peer = [](const char* quota, std::string_view cohort = "c") {
    return GpuQueue("ClusterQueue", "peer", {{"a", quota}}, fmt::format("cohort: {}", cohort));
  };
  const std::string check = "namespaceSelector: {}, admissionChecksStrategy: {admissionChecks: [{name: k}]}";
  const std::string spot = NodesYaml(1, "s", kEight, "gpu: A100", "taints: [{key: spot, effect: NoSchedule}]");
  const auto volcano = [](std::string_view capability) {
    return Object("Queue", "default", fmt::format("spec: {{capability: {{{}}}}}", capability));
  };
  ExpectFit({
      {"no ClusterQueue", Object("LocalQueue", "team", "spec: {clusterQueue: cq}"), Queued(Workers(1, 1)),
       "warning queue: the LocalQueue \"team\" leads to"},
      {"no selector", Kueue({{"a", eight}}, ""), Queued(Workers(1, 1)), "error queue"},
      {"another namespace's",
       Level("privileged") + "\n" + Kueue({{"a", eight}}, "namespaceSelector: {matchLabels: {team: x}}"),
       Queued(Workers(1, 1)), "error queue"},
      {"a missing flavor", Kueue({{"gone", eight}}), Queued(Workers(1, 1)),
       "warning queue: the ClusterQueue \"cq\" admits nothing while it lacks"},
      {"stopped", Kueue({{"a", eight}}, "namespaceSelector: {}, stopPolicy: Hold"), Queued(Workers(1, 1)),
       "warning queue"},
      {"a defaulted CPU",
       Kueue({{"a", eight}}) + Object("LimitRange", "r", "spec: {limits: [{type: Container, default: {cpu: 1}}]}"),
       Queued(Workers(1, 1)), "error queue-resource: the Worker requests 1 CPU"},
      {"one that Kueue may ignore", Kueue({{"a", eight}}),
       Queued(Workers(1, 0, "", "resources: {limits: {rdma/hca: 1}}")), "warning queue-resource"},
      {"a flavor's taint", Kueue({{"t", eight}}), Queued(Workers(1, 1)), "error queue-flavor"},
      {"a label that no flavor sets", Kueue({{"a", eight}}), Queued(Workers(1, 1, "nodeSelector: {zone: z}")), ""},
      {"a role is not split", Kueue({{"a", eight}, {"h", eight}}), Queued(Workers(2, 8)),
       "error queue-size: the job needs 16 GPUs (Worker 2 \u00d7 8), and even with all that it may borrow the "
       "ClusterQueue \"cq\" gives at most 8 GPUs in flavor a and 8 GPUs in flavor h"},
      {"roles may differ", Kueue({{"a", eight}, {"h", eight}}), Queued(PyTorch(1, Torch(8), Torch(8))), ""},
      {"and add up", Kueue({{"a", eight}}), Queued(PyTorch(1, Torch(8), Torch(1))),
       "error queue-size: the job needs 9 GPUs"},
      {"borrowing", Kueue({{"a", eight}}, member) + peer(eight), Queued(Workers(2, 8)), ""},
      {"a borrowing limit", Kueue({{"a", "nominalQuota: 8, borrowingLimit: 7"}}, member) + peer(eight),
       Queued(Workers(2, 8)), "error queue-size"},
      {"a lending limit", Kueue({{"a", eight}}, member) + peer("nominalQuota: 8, lendingLimit: 7"),
       Queued(Workers(2, 8)), "error queue-size"},
      {"another cohort", Kueue({{"a", eight}}, member) + peer(eight, "d"), Queued(Workers(2, 8)), "error queue-size"},
      {"cohorts with one parent",
       Kueue({{"a", eight}}, member) + peer(eight, "d") + Object("Cohort", "c", "spec: {parentName: root}") +
           Object("Cohort", "d", "spec: {parentName: root}"),
       Queued(Workers(2, 8)), ""},
      {"a cohort's own quota", Kueue({{"a", eight}}, member) + GpuQueue("Cohort", "c", {{"a", eight}}, ""),
       Queued(Workers(2, 8)), ""},
      {"a cycle", Kueue({{"a", eight}}, member) + Object("Cohort", "c", "spec: {parentName: c}"), Queued(Workers(2, 8)),
       ""},
      {"a flavor adds its tolerations", Kueue({{"a", eight}}) + spot, Queued(Workers(1, 8)), ""},
      {"and its labels", Kueue({{"h", eight}}) + spot, Queued(Workers(1, 8)),
       "error node: Kueue can give the Worker only the flavor h"},
      {"MultiKueue, by its check",
       Kueue({{"a", eight}}, check) + spot +
           Object("AdmissionCheck", "k", "spec: {controllerName: kueue.x-k8s.io/multikueue}"),
       Queued(Workers(1, 16)), ""},
      {"MultiKueue, by managedBy", spot, PyTorch(1, Torch(16), "", "runPolicy: {managedBy: kueue.x-k8s.io/multikueue}"),
       ""},
      {"Volcano's capability", volcano("nvidia.com/gpu: 8"), VolcanoTasks(4, 1, ""),
       "error gang-queue: the job needs 10 GPUs at once"},
      {"holds the minimum", volcano("nvidia.com/gpu: 8"), VolcanoTasks(4, 1, "minAvailable: 3"), ""},
      {"zero GPUs is zero", volcano("nvidia.com/gpu: 0, cpu: 0"), VolcanoTasks(0, 1, ""), "error gang-queue"},
      {"an operator that may not use Volcano", volcano("nvidia.com/gpu: 8"),
       PyTorch(2, Torch(8), "", "runPolicy: {schedulingPolicy: {queue: default}}"), "warning gang-queue"},
  });
}

TEST(ClusterRules, JudgeATrainJobWithItsRuntime) {
  const std::string runtime = "---\n" + DumpJson(Example("clustertrainingruntime")) + "\n";
  EXPECT_THAT(FitLines(TestCluster(runtime + GpuQuota(1)), Example("trainjob")),
              ElementsAre(StartsWith("error quota")));
  EXPECT_EQ(FitLines(TestCluster(GpuQuota(1)), Example("trainjob")), Strings{});
}

TEST(ClusterRules, PassOverWhatIsUnknown) {
  TestCluster cluster(NodesYaml(1, "n", kEight));
  const Json job = Queued(Workers(1, 16, "serviceAccountName: a, priorityClassName: b, runtimeClassName: c"));
  EXPECT_EQ(FitLines(cluster, job).size(), 5);
  for (const char* resource : {"nodes", "serviceaccounts", "priorityclasses.scheduling.k8s.io",
                               "runtimeclasses.node.k8s.io", "localqueues.kueue.x-k8s.io"}) {
    cluster.MarkIncomplete(resource);
  }
  EXPECT_EQ(FitLines(cluster, job), Strings{});
}

}  // namespace
}  // namespace jobgate::test
