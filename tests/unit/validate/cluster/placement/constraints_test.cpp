// Node pools, affinity, spread, exclusive topology and volumes, as the cluster/ rules report them.

#include <gmock/gmock.h>

#include "base/text.h"
#include "kube/store/cluster_types.h"
#include "kube/store/forbidden.h"
#include "validate/cluster/clusters.h"

namespace jobgate::test {
namespace {

constexpr const char* kGpuNode = "nvidia.com/gpu: 8, cpu: 64, memory: 1Ti";

struct Constrained {
  const char* name;
  std::string cluster;
  Json job;
  const char* expected;  // A part of the only line, which has the fix too; empty for none.
  const char* pools = "[]";
};

Strings LinesWithFixes(const Context& cluster, const Json& job, std::string_view pools = "[]", bool from_file = true) {
  Gate gate(fmt::format("{{onUnrunnable: Deny, cluster: {{fixedNodes: true, nodePools: {}}}}}", pools));
  gate.from_file = from_file;
  Verdict verdict = ReviewIn(cluster, gate, job);
  for (Finding& finding : verdict.findings) finding.message += "; " + finding.fix;
  return ClusterLines(verdict);
}

void ExpectLines(const std::vector<Constrained>& cases) {
  for (const Constrained& c : cases) {
    SCOPED_TRACE(c.name);
    const Strings lines = LinesWithFixes(TestCluster(c.cluster), c.job, c.pools);
    EXPECT_EQ(lines, LinesWithFixes(TestCluster(c.cluster, /*trimmed=*/false), c.job, c.pools));
    if (*c.expected == '\0') {
      EXPECT_EQ(lines, Strings{});
    } else {
      EXPECT_THAT(lines, testing::ElementsAre(testing::HasSubstr(c.expected)));
    }
  }
}

std::string KarpenterPool(std::string_view requirements, std::string_view spec = "", std::string_view node = "",
                          std::string_view ready = "True") {
  return fmt::format(
      "---\n{{kind: NodePool, metadata: {{name: big}}, status: {{conditions: [{{type: Ready, status: '{}'}}]}}, spec: "
      "{{template: {{metadata: {{labels: {{pool: h100}}}}, spec: {{nodeClassRef: {{group: karpenter.k8s.aws}}, "
      "requirements: [{}], {}}}}}, {}}}}}\n---\n",
      ready, requirements, node, spec);
}

constexpr const char* kEightGpus = "{key: karpenter.k8s.aws/instance-gpu-count, operator: In, values: ['8']}";

TEST(NodePools, OfKarpenter) {
  const std::string small = NodesYaml(1, "s", "nvidia.com/gpu: 1, cpu: 8", "pool: small");
  const std::string eight = small + KarpenterPool(kEightGpus);
  const std::string zones = KarpenterPool("{key: topology.kubernetes.io/zone, operator: In, values: [a, b]}");
  const auto member = [](int count, const char* size, const char* labels = "") {
    return NodesYaml(count, "m", size, fmt::format("karpenter.sh/nodepool: big, pool: h100, {}", labels));
  };
  const auto not_in = [](const char* zone) {
    return fmt::format(
        "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: "
        "[{{matchExpressions: [{{key: topology.kubernetes.io/zone, operator: NotIn, values: [{}]}}]}}]}}}}}}",
        zone);
  };
  const char* limit = "limits: {nvidia.com/gpu: 16}";
  ExpectLines({
      {"a pool at zero", eight, Workers(400, 8, "nodeSelector: {pool: h100}"), ""},
      {"with no node at all", KarpenterPool(kEightGpus), Workers(1, 16), "largest node that it may use has 8"},
      {"a label of no pool", eight, Workers(1, 8, "nodeSelector: {pool: h1000}"),
       "error node: no node has pool=h1000, and no pool can make one; there are h100 and small; check"},
      {"a bound on the GPUs", eight, Workers(1, 9), "error node: the Worker needs 9 GPUs"},
      {"a size that is not known", small + KarpenterPool(""), Workers(2, 64), ""},
      {"a bound by Lt", KarpenterPool("{key: karpenter.k8s.aws/instance-cpu, operator: Lt, values: ['33']}"),
       Workers(1, 0, "", "resources: {requests: {cpu: 33}}"), "has 32"},
      {"a well-known label that it omits", eight, Workers(1, 8, "nodeSelector: {topology.kubernetes.io/zone: q}"), ""},
      {"another label that it omits", eight, Workers(1, 8, "nodeSelector: {nvidia.com/gpu.product: H100}"),
       "error node"},
      {"another provider's label", eight, Workers(1, 8, "nodeSelector: {eks.amazonaws.com/instance-family: p5}"),
       "error node"},
      {"one of its zones", zones, Workers(1, 8, "nodeSelector: {topology.kubernetes.io/zone: b}"), ""},
      {"none of its zones", zones, Workers(1, 8, "nodeSelector: {topology.kubernetes.io/zone: c}"), "error node"},
      {"not one of its zones", zones, Workers(1, 8, not_in("a")), ""},
      {"neither of them", zones, Workers(1, 8, not_in("a, b")), "error node"},
      {"a taint", KarpenterPool("", "", "taints: [{key: vip, effect: NoSchedule}]"), Workers(1, 8), "of the 1 pool"},
      {"a start-up taint", KarpenterPool("", "", "startupTaints: [{key: vip, effect: NoSchedule}]"), Workers(1, 8), ""},
      {"not ready", small + KarpenterPool("", "", "", "False"), Workers(1, 8), "warning node: only the pool \"big\""},
      {"at its limit", KarpenterPool(kEightGpus, limit), Workers(2, 8), ""},
      {"above it", KarpenterPool(kEightGpus, limit), Workers(3, 8), "would hold 2 if empty and fully grown"},
      {"with nodes of any size", KarpenterPool("", limit), Workers(5, 4), "with 20 GPUs, and a limit of 16"},
      {"its nodes count", member(2, kGpuNode) + KarpenterPool(kEightGpus, limit), Workers(3, 8), "error gang"},
      {"and may be replaced", member(4, "nvidia.com/gpu: 4") + KarpenterPool("", limit), Workers(2, 8), ""},
      {"other nodes help", NodesYaml(1, "o", kGpuNode) + KarpenterPool(kEightGpus, limit), Workers(3, 8), ""},
      {"a limit below one node", KarpenterPool(kEightGpus, "limits: {nvidia.com/gpu: 4}"), Workers(1, 1),
       "its limit of 4 GPUs allows no such node"},
      {"a node shows its type",
       member(1, "nvidia.com/gpu: 1", "node.kubernetes.io/instance-type: g") +
           KarpenterPool("{key: node.kubernetes.io/instance-type, operator: In, values: [g]}"),
       Workers(1, 2), "largest node that it may use has 1"},
      {"shared GPUs", member(1, "nvidia.com/gpu: 32") + KarpenterPool(kEightGpus), Workers(2, 32), ""},
      {"more pods than are worked out", KarpenterPool(kEightGpus), Workers(100'000, 8), ""},
  });
}

TEST(NodePools, ThatCannotBeReadRefuseNothing) {
  TestCluster with_karpenter(NodesYaml(1, "m", kGpuNode, "karpenter.sh/nodepool: big"));
  TestCluster without(NodesYaml(1, "m", kGpuNode));
  with_karpenter.Drop(kNodePools);
  without.Drop(kNodePools);
  EXPECT_THAT(LinesWithFixes(with_karpenter, Workers(1, 9)), testing::ElementsAre(testing::StartsWith("warning")));
  EXPECT_THAT(LinesWithFixes(without, Workers(1, 9)), testing::ElementsAre(testing::StartsWith("error")));
  // With every pool at zero, nothing else shows that Karpenter is there.
  NoteForbidden(without, kNodePools);
  EXPECT_THAT(LinesWithFixes(without, Workers(1, 9)), testing::ElementsAre(testing::StartsWith("warning")));
}

TEST(NodePools, OfAPolicy) {
  const char* pool =
      "[{name: h, maxNodes: 3, labels: {pool: h100}, taints: [{key: nvidia.com/gpu, effect: NoSchedule}], "
      "allocatable: {cpu: 190, nvidia.com/gpu: 8}}]";
  const std::string cpu = NodesYaml(1, "c", "cpu: 8");
  const std::string two = NodesYaml(2, "h", kGpuNode, "pool: h100, product: sxm");
  ExpectLines({
      {"at zero", cpu, Workers(3, 8, "nodeSelector: {pool: h100}"), "", pool},
      {"above its maximum", cpu, Workers(4, 8), "would hold 3 if empty and fully grown", pool},
      {"which counts its nodes", two, Workers(4, 8), "the 2 nodes and 1 pool that they may use would hold 3", pool},
      {"a label that its nodes have", two, Workers(3, 8, "nodeSelector: {product: sxm}"), "", pool},
      {"too large", cpu, Workers(1, 9), "error node", pool},
      {"memory that it does not state", cpu, Workers(1, 0, "", "resources: {limits: {memory: 9Ti, nvidia.com/gpu: 1}}"),
       "", pool},
      {"a device that it does not state", cpu,
       Workers(1, 0, "", "resources: {limits: {a.io/nic: 1, nvidia.com/gpu: 1}}"), "error node", pool},
      {"a node each", cpu, Workers(4, 1, "hostNetwork: true"), "error gang", pool},
  });
}

TEST(Selectors, AreCalledMisspeltOnlyIfTheyNameTheSameHardware) {
  const auto fix = [](const char* has, const char* wants) {
    const TestCluster cluster(NodesYaml(1, "n", kGpuNode, fmt::format("gpu: {}", has)));
    return LinesWithFixes(cluster, Workers(1, 1, fmt::format("nodeSelector: {{gpu: {}}}", wants))).at(0);
  };
  for (const auto& [has, wants] : {std::pair("H100", "h100"), {"nvidia-h100", "nvdia-h100"}, {"training", "traning"}})
    EXPECT_THAT(fix(has, wants), testing::HasSubstr("did you mean")) << wants;
  for (const auto& [has, wants] : {std::pair("gb200", "b200"),
                                   {"h100", "a100"},
                                   {"nvidia-l40s", "nvidia-l40"},
                                   {"A100-SXM4-40GB", "A100-SXM4-80GB"},
                                   {"europe-west", "europe-east"},
                                   {"zone-a", "zone-b"}}) {
    EXPECT_THAT(fix(has, wants), testing::Not(testing::HasSubstr("did you mean"))) << wants;
  }
}

std::string Term(std::string_view kind, std::string_view topology,
                 std::string_view selector = "{matchLabels: {app: a}}", std::string_view more = "") {
  return fmt::format(
      "{}: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: {}, labelSelector: {}, {}}}]}}", kind,
      topology, selector, more);
}

std::string Affinity(const std::string& terms) { return fmt::format("affinity: {{{}}}", terms); }

Json WithMaster(int workers, std::string_view of_worker, std::string_view of_master) {
  return Yaml(fmt::format(
      "{{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {{name: j}}, spec: {{pytorchReplicaSpecs: "
      "{{Master: {{replicas: 1, template: {}}}, Worker: {{replicas: {}, template: {}}}}}}}}}",
      TemplateYaml("pytorch", 8, of_master), workers, TemplateYaml("pytorch", 8, of_worker)));
}

std::string Racks(std::initializer_list<int> sizes) {
  std::string text;
  char name = 'a';
  for (const int size : sizes) {
    text += NodesYaml(size, std::string(1, name), kGpuNode,
                      fmt::format("rack: {0}, topology.kubernetes.io/zone: {0}", name));
    ++name;
  }
  return text;
}

TEST(PodAffinity, KeepsAJobInOneDomain) {
  const std::string together = Affinity(Term("podAffinity", "rack"));
  const char* master = "{matchLabels: {training.kubeflow.org/job-name: j, training.kubeflow.org/replica-type: master}}";
  const std::string at_master = Affinity(Term("podAffinity", "rack", master));
  const std::string one_each = Term("podAntiAffinity", "kubernetes.io/hostname");
  ExpectLines({
      {"the larger rack", Racks({1, 3}), Workers(3, 8, together), ""},
      {"no rack", Racks({2, 3}), Workers(4, 8, together),
       "error gang: the pod affinity keeps 4 pods (Worker 4 with 8 GPUs) in one rack, and the largest would hold 3"},
      {"two roles", Racks({3, 3}), WithMaster(3, together, together), "error gang: the pod affinity keeps 4 pods"},
      {"a free Master opens a second rack", Racks({2, 2, 2}), WithMaster(3, together, ""), ""},
      {"but no third", Racks({2, 2, 2}), WithMaster(4, together, ""), "in at most 2 values of rack"},
      {"beside the Master", Racks({2, 2}), WithMaster(2, at_master, ""), "error gang"},
      {"with a node each", Racks({2, 2}), Workers(3, 1, Affinity(Term("podAffinity", "rack") + ", " + one_each)),
       "error gang"},
      {"a key that no node has", Racks({2}), Workers(1, 1, Affinity(Term("podAffinity", "rak"))),
       "did you mean \"rack\""},
      {"a role that the job lacks", Racks({2}), Workers(1, 1, at_master), "error node: the pod affinity of the Worker"},
      {"another job's pods", Racks({1, 1}),
       Workers(2, 8, Affinity(Term("podAffinity", "rack", "{matchLabels: {app: cache}}"))), ""},
      {"a label that each pod has its own of", Racks({1, 1}),
       Workers(2, 8, Affinity(Term("podAffinity", "rack", "{matchLabels: {app: a}}", "matchLabelKeys: [a.io/index]"))),
       ""},
      {"a pool whose zone is open", Racks({1}) + KarpenterPool(""),
       Workers(4, 8, Affinity(Term("podAffinity", "topology.kubernetes.io/zone"))), ""},
  });
}

TEST(PodAffinity, LooksForOtherPodsOnlyWhereAllAreKnown) {
  TestCluster cluster(Racks({1, 1}));
  cluster.MarkComplete(kPodType.plural);
  const Json job = Workers(1, 8, Affinity(Term("podAffinity", "rack", "{matchLabels: {app: cache}}")));
  EXPECT_THAT(LinesWithFixes(cluster, job),
              testing::ElementsAre(testing::StartsWith("warning node: the pod affinity")));
  EXPECT_EQ(LinesWithFixes(cluster, job, "[]", /*from_file=*/false), Strings{});
  cluster.Put(StoredType{kPodType}, Yaml("{metadata: {name: c, labels: {app: cache}}, spec: {nodeName: a-0}}"),
              "default");
  EXPECT_EQ(LinesWithFixes(cluster, job), Strings{});
}

TEST(PodAntiAffinity, CountsOnlyTheNodesThatAPodMayUse) {
  const std::string apart = Affinity(Term("podAntiAffinity", "rack"));
  const std::string from_master =
      Affinity(Term("podAntiAffinity", "rack", "{matchLabels: {training.kubeflow.org/replica-type: master}}"));
  ExpectLines({
      {"a CPU node with no rack", Racks({2, 2}) + NodesYaml(1, "x", "cpu: 4"), Workers(3, 1, apart), "error gang"},
      {"a GPU node with no rack", Racks({2, 2}) + NodesYaml(1, "x", kGpuNode), Workers(6, 1, apart), ""},
      {"the Master takes the smaller rack", Racks({2, 3}), WithMaster(3, from_master, ""), ""},
      {"and all of it", Racks({2, 3}), WithMaster(4, from_master, ""),
       "keeps the Master out of any rack that has Worker"},
      {"another namespace's pods", Racks({2}),
       Workers(2, 1, Affinity(Term("podAntiAffinity", "rack", "{matchLabels: {app: a}}", "namespaces: [other]"))), ""},
      {"those of every namespace", Racks({2}),
       Workers(2, 1, Affinity(Term("podAntiAffinity", "rack", "{matchLabels: {app: a}}", "namespaceSelector: {}"))),
       "error gang"},
  });
}

TEST(TopologySpread, IsBoundByTheEmptiestDomain) {
  const auto spread = [](std::string_view more = "", std::string_view when = "DoNotSchedule") {
    return fmt::format(
        "topologySpreadConstraints: [{{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: {}, "
        "labelSelector: {{matchLabels: {{app: a}}}}, {}}}]",
        when, more);
  };
  const auto of_any = [](std::string_view keys) {
    return fmt::format(
        "topologySpreadConstraints: [{{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, "
        "labelSelector: {{}}, matchLabelKeys: [{}]}}]",
        keys);
  };
  const std::string cpu_rack = NodesYaml(1, "x", "cpu: 4", "rack: x");
  const std::string tainted = NodesYaml(1, "x", kGpuNode, "rack: x", "taints: [{key: t, effect: NoSchedule}]");
  const std::string selected = NodesYaml(4, "g", kGpuNode, "rack: g, pool: gpu") + cpu_rack;
  ExpectLines({
      {"one more than the smallest", Racks({1, 4}), Workers(3, 8, spread()), ""},
      {"many nodes", Racks({40, 40}), Workers(80, 8, spread()), ""},
      {"beside a few", Racks({2, 80}), Workers(6, 8, spread()), "lets 5 of 6"},
      {"two more", Racks({1, 4}), Workers(4, 8, spread()),
       "error gang: the topology spread of each Worker lets 3 of 4"},
      {"only preferred", Racks({1, 4}), Workers(4, 8, spread("", "ScheduleAnyway")), ""},
      {"an empty selector", Racks({1, 4}), Workers(4, 8, of_any("")), ""},
      {"with a key that the pod lacks", Racks({1, 4}), Workers(4, 8, of_any("team")), ""},
      {"with one that it has", Racks({1, 4}), Workers(4, 8, of_any("app")), "lets 3 of 4"},
      {"a rack of CPUs", Racks({4, 4}) + cpu_rack, Workers(3, 8, spread()), "lets 2 of 3"},
      {"that is not selected", selected, Workers(3, 8, spread() + ", nodeSelector: {pool: gpu}"), ""},
      {"but counted", selected, Workers(3, 8, spread("nodeAffinityPolicy: Ignore") + ", nodeSelector: {pool: gpu}"),
       "lets 1 of 3"},
      {"a tainted rack", Racks({4}) + tainted, Workers(2, 8, spread()), "lets 1 of 2"},
      {"that is left out", Racks({4}) + tainted, Workers(2, 8, spread("nodeTaintsPolicy: Honor")), ""},
      {"too few domains", Racks({4, 4}), Workers(3, 8, spread("minDomains: 3")), "lets 2 of 3"},
      {"two roles", Racks({1, 4}), WithMaster(3, spread(), spread()), "lets 3 of 4"},
      {"a Master that is not held to it", Racks({1, 4}), WithMaster(3, spread(), ""), ""},
  });
}

TEST(ChildJobs, HaveTheTermsThatAreAboutEachOfThem) {
  const auto job_set = [](int jobs, int pods, const std::string& spec, int gpus = 8, bool with_other = false) {
    const auto role = [&](const char* name, const std::string& its_spec) {
      return fmt::format(
          "{{name: {0}, replicas: {1}, template: {{spec: {{parallelism: {2}, completions: {2}, template: {3}}}}}}}",
          name, jobs, pods, TemplateYaml("c", gpus, its_spec));
    };
    return Yaml(
        fmt::format("{{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {{name: j}}, spec: "
                    "{{replicatedJobs: [{}, {}]}}}}",
                    role("w", spec), with_other ? role("x", "") : ""));
  };
  const char* ours = "{matchLabels: {jobset.sigs.k8s.io/jobset-name: j}}";
  const char* by_index = "matchLabelKeys: [jobset.sigs.k8s.io/job-index]";
  const std::string together = Affinity(Term("podAffinity", "rack", ours, by_index));
  const std::string by_name = Affinity(Term("podAffinity", "rack", ours, "matchLabelKeys: [job-name]"));
  const std::string apart = Affinity(Term("podAntiAffinity", "rack", ours, by_index));
  const std::string spread = fmt::format(
      "topologySpreadConstraints: [{{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: "
      "{}, {}}}]",
      ours, by_index);
  ExpectLines({
      {"a rack for each", Racks({2, 2}), job_set(2, 2, together), ""},
      {"two in one rack", Racks({4}), job_set(2, 2, together), ""},
      {"no rack holds one", Racks({2, 2, 2}), job_set(2, 3, together), "error node: in one Job of \"w\""},
      {"one would straddle two", Racks({3, 1}), job_set(2, 2, together), "would hold 1 of the 2 Jobs"},
      {"Jobs of one pod", Racks({1, 1, 1}), job_set(3, 1, together), ""},
      {"another role's pods have that index too", Racks({2, 2, 2}), job_set(1, 3, together, 8, true), ""},
      {"but not that name", Racks({2, 2, 2}), job_set(1, 3, by_name, 8, true), "error node"},
      {"apart within each", Racks({2, 2}), job_set(2, 2, apart), ""},
      {"too few racks for one", Racks({4, 4}), job_set(2, 3, apart), "allows one pod for each rack"},
      {"spread evenly", Racks({4, 4}), job_set(2, 4, spread), ""},
      {"beside a rack that takes none", Racks({8}) + NodesYaml(1, "c", "cpu: 8", "rack: c"), job_set(2, 2, spread),
       "the topology spread"},
  });
}

TEST(PodAntiAffinity, CountsTheZonesOfAPool) {
  const std::string apart = Affinity(Term("podAntiAffinity", "topology.kubernetes.io/zone"));
  const std::string pool = KarpenterPool("{key: topology.kubernetes.io/zone, operator: In, values: [a, q]}");
  ExpectLines({
      {"a zone each", pool, Workers(2, 8, apart), ""},
      {"one too many", pool, Workers(3, 8, apart), "error gang: the anti-affinity"},
      {"nodes in another zone", Racks({2, 2}) + pool, Workers(3, 8, apart), ""},
      {"and in one of its own", Racks({2, 2}) + pool, Workers(4, 8, apart), "they may use are in 3"},
      {"a pool that names none", KarpenterPool(""), Workers(9, 8, apart), ""},
  });
}

TEST(ExclusiveTopology, NeedsADomainForEachGroup) {
  const auto job_set = [](int jobs, int pods) {
    return Yaml(fmt::format(
        "{{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {{name: j, annotations: "
        "{{alpha.jobset.sigs.k8s.io/exclusive-topology: rack}}}}, spec: {{replicatedJobs: [{{name: w, replicas: {0}, "
        "template: {{spec: {{parallelism: {1}, completions: {1}, template: {2}}}}}}}]}}}}",
        jobs, pods, TemplateYaml("c", 8)));
  };
  const Json group = Yaml(
      fmt::format("{{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: {{name: j, annotations: "
                  "{{leaderworkerset.sigs.k8s.io/exclusive-topology: rack}}}}, spec: {{leaderWorkerTemplate: {{size: "
                  "3, workerTemplate: {}}}}}}}",
                  TemplateYaml("c", 8)));
  ExpectLines({
      {"a rack each", Racks({2, 2}), job_set(2, 2), ""},
      {"one is too small", Racks({1, 3}), job_set(2, 2),
       "error gang: the exclusive topology needs a rack for each of 2 groups"},
      {"too few racks", Racks({4, 4}), job_set(3, 1), "only 2 would hold one"},
      {"a key that a snapshot withholds", Racks({2}),
       With(job_set(1, 1), "/metadata/annotations/alpha.jobset.sigs.k8s.io~1exclusive-topology", "$(withheld)"), ""},
      {"no racks", NodesYaml(2, "n", kGpuNode), job_set(1, 1), "error node: the exclusive topology"},
      {"a LeaderWorkerSet's group", Racks({2, 2}),
       With(group, "/spec/leaderWorkerTemplate/workerTemplate/spec/restartPolicy", "Always"), "none would hold one"},
  });
}

TEST(Volumes, KeepPodsWhereTheyAre) {
  const char* mounts = "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]";
  const auto claim = [](std::string_view spec) {
    return fmt::format(
        "{{kind: PersistentVolumeClaim, metadata: {{name: data}}, spec: {{accessModes: [ReadWriteMany], "
        "resources: {{requests: {{storage: 2Gi}}}}, {}}}}}\n---\n",
        spec);
  };
  const auto volume = [](std::string_view name, std::string_view rack, std::string_view size = "2Gi") {
    return fmt::format(
        "{{kind: PersistentVolume, metadata: {{name: {}}}, spec: {{storageClassName: c, accessModes: [ReadWriteMany], "
        "capacity: "
        "{{storage: {}}}, nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: rack, operator: "
        "In, "
        "values: [{}]}}]}}]}}}}}}}}\n---\n",
        name, size, rack);
  };
  const auto storage = [](std::string_view provisioner, std::string_view more = "") {
    return fmt::format(
        "{{kind: StorageClass, metadata: {{name: c}}, volumeBindingMode: WaitForFirstConsumer, "
        "provisioner: {}, {}}}\n---\n",
        provisioner, more);
  };
  const std::string classless =
      "{kind: PersistentVolumeClaim, metadata: {name: data}, status: {phase: Pending}, spec: {accessModes: "
      "[ReadWriteMany]}}\n---\n";
  const auto immediate = [](std::string_view rack) {
    return fmt::format(
        "{{kind: StorageClass, metadata: {{name: c}}, provisioner: a.io, allowedTopologies: [{{matchLabelExpressions: "
        "[{{key: rack, values: [{}]}}]}}]}}\n---\n",
        rack);
  };
  const char* ephemeral =
      "volumes: [{name: d, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: c, accessModes: "
      "[ReadWriteMany], resources: {requests: {storage: 1Gi}}}}}}]";
  const std::string bound = Racks({1, 2}) + claim("volumeName: v");
  TestCluster unknown_volumes(bound);
  unknown_volumes.Drop(kVolumes);
  EXPECT_EQ(LinesWithFixes(unknown_volumes, Workers(3, 8, mounts)), Strings{});
  const std::string unbound = Racks({1, 2}) + claim("storageClassName: c");
  const std::string local = unbound + storage("kubernetes.io/no-provisioner");
  const std::string labelled =
      "{kind: PersistentVolume, metadata: {name: v, labels: {topology.kubernetes.io/zone: q__a}}}\n";
  ExpectLines({
      {"its rack", bound + volume("v", "b"), Workers(2, 8, mounts), ""},
      {"a small rack", bound + volume("v", "a"), Workers(2, 8, mounts), "error gang"},
      {"another rack", bound + volume("v", "q"), Workers(1, 8, mounts),
       "error node: the claim \"data\" is bound to a volume that only nodes with rack=q can mount"},
      {"a rack with no GPUs", bound + volume("v", "q") + NodesYaml(1, "q", "cpu: 1", "rack: q"), Workers(1, 8, mounts),
       "rack=q"},
      {"the zones of its label", bound + labelled, Workers(2, 8, mounts), "error gang"},
      {"a volume that is gone", bound, Workers(3, 8, mounts), "warning claim: the PersistentVolume \"v\" of"},
      {"a local volume for each pod", Racks({2}) + storage("kubernetes.io/no-provisioner") + volume("v", "a"),
       Workers(1, 8, ephemeral), ""},
      {"too few of them", Racks({2}) + storage("kubernetes.io/no-provisioner") + volume("v", "a"),
       Workers(2, 8, ephemeral), "warning claim: 2 pods each need an ephemeral volume"},
      {"no such class", unbound, Workers(1, 8, mounts),
       "warning claim: the StorageClass \"c\" of the claim \"data\" does not exist"},
      {"which a volume can do without", unbound + volume("v", "a"), Workers(1, 8, mounts), ""},
      {"of an ephemeral volume", Racks({1}),
       Workers(1, 8,
               "volumes: [{name: d, ephemeral: {volumeClaimTemplate: {spec: {storageClassName: c, accessModes: "
               "[ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}]"),
       "warning claim: the StorageClass"},
      {"a class that makes volumes", unbound + storage("a.io"), Workers(3, 8, mounts), ""},
      {"only elsewhere",
       unbound + storage("a.io", "allowedTopologies: [{matchLabelExpressions: [{key: rack, values: [q]}]}]"),
       Workers(1, 8, mounts), "error node: the StorageClass \"c\" can give"},
      {"at once, and only elsewhere", unbound + immediate("q"), Workers(1, 8, mounts),
       "warning node: the StorageClass \"c\" can give"},
      {"at once, in one of its racks", unbound + immediate("a"), Workers(3, 8, mounts), ""},
      {"no class, and no default", Racks({1}) + classless + storage("a.io"), Workers(1, 8, mounts),
       "since the cluster has no default"},
      {"a default",
       Racks({1}) + classless +
           "{kind: StorageClass, metadata: {name: d, annotations: {storageclass.kubernetes.io/is-default-class: "
           "'true'}}, provisioner: a.io}",
       Workers(1, 8, mounts), ""},
      {"a volume with no class",
       Racks({1}) + classless +
           "{kind: PersistentVolume, metadata: {name: v}, spec: {accessModes: [ReadWriteMany], capacity: {storage: "
           "2Gi}}}",
       Workers(1, 8, mounts), ""},
      {"no local volume is large enough", local + volume("v", "a", "1Gi"), Workers(1, 8, mounts),
       "warning claim: no free"},
      {"one of two is bound", local + volume("v", "a") + volume("w", "b"), Workers(3, 8, mounts),
       "warning gang: the claim \"data\" keeps"},
  });
}

}  // namespace
}  // namespace jobgate::test
