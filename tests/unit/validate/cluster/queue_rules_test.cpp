// The rules of the queue systems that judge a job before it is stored.
#include <gmock/gmock.h>

#include "base/text.h"
#include "validate/cluster/clusters.h"

namespace jobgate::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

const std::string kWorkerPod = "/spec/jaxReplicaSpecs/Worker/template";

Verdict ReviewOnFixedNodes(const std::string& cluster, const Json& job) {
  return ReviewIn(TestCluster(cluster), Gate("{onUnrunnable: Deny, cluster: {fixedNodes: true}}"), job);
}

Strings LinesIn(const std::string& cluster, const Json& job) { return ClusterLines(ReviewOnFixedNodes(cluster, job)); }

Json InKueue(Json job, std::string_view labels = "") {
  return With(std::move(job), "/metadata/labels", fmt::format("{{kueue.x-k8s.io/queue-name: q, {}}}", labels));
}

Json InOneRack(Json job) {
  return With(InKueue(std::move(job)), kWorkerPod + "/metadata/annotations",
              "{kueue.x-k8s.io/podset-required-topology: example.com/rack}");
}

std::string OneFlavor(std::string_view in_flavor = "", std::string_view in_queue = "",
                      std::string_view resource = "nvidia.com/gpu", int quota = 16) {
  return fmt::format(R"(
{{kind: LocalQueue, metadata: {{name: q}}, spec: {{clusterQueue: cq}}}}
---
{{kind: ResourceFlavor, metadata: {{name: f}}, spec: {{{0}}}}}
---
{{kind: Topology, metadata: {{name: racks}}, spec: {{levels: [{{nodeLabel: example.com/rack}}, {{nodeLabel: kubernetes.io/hostname}}]}}}}
---
{{kind: ClusterQueue, metadata: {{name: cq}}, spec: {{namespaceSelector: {{}}, {1}
  resourceGroups: [{{coveredResources: [{2}], flavors: [{{name: f, resources: [{{name: {2}, nominalQuota: {3}}}]}}]}}]}}}}
)",
                     in_flavor, in_queue, resource, quota);
}

std::string ClusterOfVerdict(const Json& flavors) {
  std::string cluster = "{kind: LocalQueue, metadata: {name: q}, spec: {clusterQueue: cq}}\n";
  std::string quotas;
  for (size_t i = 0; i < flavors.size(); ++i) {
    const Json& flavor = flavors[i];
    std::string levels;
    for (const Json& level : flavor["levels"]) levels += fmt::format("{{nodeLabel: {}}}, ", DumpJson(level));
    cluster += fmt::format("---\n{{kind: Topology, metadata: {{name: t{}}}, spec: {{levels: [{}]}}}}\n", i, levels);
    cluster += fmt::format(
        "---\n{{kind: ResourceFlavor, metadata: {{name: f{0}}}, spec: {{nodeLabels: {{pool: f{0}}}, {1} {2}}}}}\n", i,
        levels.empty() ? "" : fmt::format("topologyName: t{},", i),
        flavor["tolerates"] == true ? "tolerations: [{key: nvidia.com/gpu, operator: Exists}]" : "");
    quotas += fmt::format("{{name: f{}, resources: [{{name: nvidia.com/gpu, nominalQuota: {}}}]}}, ", i,
                          DumpJson(flavor["quota"]));
    int number = 0;
    for (const Json& node : flavor["nodes"]) {
      const std::string rack = node[1].get<std::string>();
      cluster += NodesYaml(1, fmt::format("n{}-{}", i, number++),
                           fmt::format("cpu: 128, memory: 1Ti, nvidia.com/gpu: {}", DumpJson(node[2])),
                           fmt::format("pool: f{}, example.com/block: {}, {}", i, DumpJson(node[0]),
                                       rack.empty() ? "" : "example.com/rack: " + rack),
                           node[3] == true ? "taints: [{key: nvidia.com/gpu, effect: NoSchedule}]" : "");
    }
  }
  return cluster + fmt::format(
                       "---\n{{kind: ClusterQueue, metadata: {{name: cq}}, spec: {{namespaceSelector: {{}}, "
                       "resourceGroups: [{{coveredResources: [nvidia.com/gpu], flavors: [{}]}}]}}}}\n",
                       quotas);
}

TEST(KueueTopology, AgreesWithTheRealKueue) {
  const std::string lines = ProjectFile("tests/unit/queues/captured/topology-verdicts.jsonl");
  Strings differing;
  for (const std::string_view line : Split(Trim(lines), '\n')) {
    Json one = ParseJson(line);
    one["job"]["metadata"].erase("namespace");
    std::string ours = "admitted";
    for (const Finding& finding : ReviewOnFixedNodes(ClusterOfVerdict(one["flavors"]), one["job"]).findings) {
      if (finding.severity == Severity::kError && ours != "refused")
        ours = finding.rule.starts_with("kueue/") ? "refused" : "pending";
    }
    if (one["kueue"] != ours) differing.push_back(fmt::format("{} {}", one.value("name", ""), ours));
  }
  // Kueue admits c44 and c112 by whole racks, and then no node takes their pods. In c52 it does not find the placement
  // that there is.
  EXPECT_THAT(differing, ElementsAre("c44 pending", "c52 admitted", "c112 pending"));
}

TEST(KueueTopology, RefusesADomainThatIsTooSmallOnlyIfNoNodeCanCome) {
  const std::string nodes = NodesYaml(1, "a", "nvidia.com/gpu: 8", "example.com/rack: a") +
                            NodesYaml(1, "b", "nvidia.com/gpu: 8", "example.com/rack: b");
  const std::string cluster = OneFlavor("topologyName: racks") + nodes;
  const Json job = InOneRack(Workers(2, 8));
  EXPECT_THAT(LinesIn(cluster, job),
              ElementsAre("error queue-topology: Kueue must place 2 pods of Worker in one "
                          "example.com/rack, and the nodes of flavor f hold at most 1 that way"));
  EXPECT_THAT(ClusterLines(ReviewIn(TestCluster(cluster), Gate("{onUnrunnable: Deny}"), job)),
              ElementsAre(StartsWith("warning queue-topology")));
  const std::string provisions =
      "{kind: AdmissionCheck, metadata: {name: p}, spec: {controllerName: kueue.x-k8s.io/provisioning-request}}\n---" +
      OneFlavor("topologyName: racks", "admissionChecksStrategy: {admissionChecks: [{name: p}]},");
  EXPECT_THAT(LinesIn(provisions + nodes, job), IsEmpty());
  EXPECT_THAT(LinesIn(OneFlavor("topologyName: gone") + nodes, job),
              ElementsAre(HasSubstr(R"(lacks the Topology "gone")")));
}

TEST(KueueTopology, TakesACordonedNodeToComeBack) {
  const std::string nodes = NodesYaml(1, "a", "nvidia.com/gpu: 8", "example.com/rack: a") +
                            NodesYaml(1, "b", "nvidia.com/gpu: 8", "example.com/rack: a", "unschedulable: true");
  EXPECT_THAT(LinesIn(OneFlavor("topologyName: racks") + nodes, InOneRack(Workers(2, 8))),
              testing::Each(StartsWith("warning")));
}

TEST(KueueTopology, WarnsOfAnAnnotationOnTheJobItself) {
  const Json job =
      With(InKueue(Workers(2, 0)), "/metadata/annotations", "{kueue.x-k8s.io/podset-required-topology: a}");
  EXPECT_THAT(Summary(Gate().Create(job)), ElementsAre(StartsWith("warning kueue/topology metadata.annotations")));
}

Json SetOfGroups(int groups, int size) {
  return InKueue(
      Yaml(fmt::format("{{apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, metadata: {{name: j}}, "
                       "spec: {{replicas: {}, leaderWorkerTemplate: {{size: {}, workerTemplate: {{spec: {{containers: "
                       "[{{name: c, image: 'r.io/a:1', resources: {{limits: {{nvidia.com/gpu: 8}}}}}}]}}}}}}}}}}",
                       groups, size)));
}

TEST(KueueQuota, HoldsOneGroupOfALeaderWorkerSet) {
  EXPECT_THAT(LinesIn(OneFlavor(), SetOfGroups(5, 2)), IsEmpty());
  EXPECT_THAT(LinesIn(OneFlavor(), SetOfGroups(5, 3)),
              ElementsAre(StartsWith("error queue-size: the job needs 24 GPUs")));
}

Json PartlyAdmissible(std::string_view least) {
  return InKueue(
      Yaml(fmt::format("{{apiVersion: batch/v1, kind: Job, metadata: {{name: j, annotations: "
                       "{{kueue.x-k8s.io/job-min-parallelism: '{}'}}}}, spec: {{parallelism: 4, template: {}}}}}",
                       least, TemplateYaml("c", 8))));
}

TEST(KueueQuota, HoldsOnlyABatchJobToItsMinimum) {
  EXPECT_THAT(LinesIn(OneFlavor(), PartlyAdmissible("2")), IsEmpty());
  EXPECT_THAT(LinesIn(OneFlavor(), PartlyAdmissible("3")),
              ElementsAre(StartsWith("error queue-size: the job needs 24 GPUs")));
  const Json other = With(InKueue(Workers(4, 8)), "/metadata/annotations", "{kueue.x-k8s.io/job-min-parallelism: '2'}");
  EXPECT_THAT(LinesIn(OneFlavor(), other), ElementsAre(StartsWith("error queue-size: the job needs 32 GPUs")));
  for (const char* least : {"0", "4", "two"}) {
    EXPECT_THAT(Summary(Gate().Create(PartlyAdmissible(least))),
                testing::Contains(StartsWith("error kueue/partial-admission")));
  }
  // Kueue has lowered its parallelism to the minimum, and resumed it.
  const Json started = With(With(PartlyAdmissible("4"), "/metadata/uid", "u"), "/spec/suspend", "false");
  EXPECT_THAT(Summary(Gate().Create(started)), testing::Not(testing::Contains(HasSubstr("kueue/"))));
}

TEST(KueueQuota, MayCountWhatADeviceClassServesUnderAnotherName) {
  const std::string served =
      "---\n{kind: DeviceClass, metadata: {name: g}, spec: {extendedResourceName: nvidia.com/gpu}}";
  const Json job = InKueue(Workers(1, 1));
  EXPECT_THAT(LinesIn(OneFlavor("", "", "whole-gpus") + served, job), IsEmpty());
  EXPECT_THAT(LinesIn(OneFlavor("", "", "whole-gpus"), job), ElementsAre(StartsWith("error queue-resource")));
  EXPECT_THAT(LinesIn(OneFlavor("", "", "cpu") + served, job), ElementsAre(StartsWith("error queue-resource")));
}

TEST(KueueClaims, WarnsOfEachFormThatItCannotCount) {
  const auto lines_for = [](std::string_view request) {
    const std::string cluster = OneFlavor() + fmt::format(
                                                  "---\n{{kind: DeviceClass, metadata: {{name: g}}}}\n---\n{{kind: "
                                                  "ResourceClaimTemplate, metadata: {{name: t}}, "
                                                  "spec: {{spec: {{devices: {{requests: [{{name: r, {}}}]}}}}}}}}",
                                                  request);
    return LinesIn(cluster, InKueue(Workers(1, 0, "resourceClaims: [{name: c, resourceClaimTemplateName: t}]")));
  };
  EXPECT_THAT(lines_for("exactly: {deviceClassName: g, count: 2}"), IsEmpty());
  EXPECT_THAT(lines_for("exactly: {deviceClassName: g, allocationMode: All}"),
              ElementsAre(HasSubstr("allocationMode All")));
  EXPECT_THAT(lines_for("exactly: {deviceClassName: g, adminAccess: true}"),
              testing::Contains(HasSubstr("has adminAccess")));
  EXPECT_THAT(lines_for("firstAvailable: [{name: a, deviceClassName: g}]"),
              ElementsAre(StartsWith("warning queue-claim")));
}

std::string KaiQueue(std::string_view name, std::string_view parent, std::string_view resources) {
  return fmt::format(
      "---\n{{apiVersion: scheduling.run.ai/v2, kind: Queue, metadata: {{name: {}}}, spec: {{parentQueue: '{}', "
      "resources: {{{}}}}}}}\n",
      name, parent, resources);
}

Json InKai(int gpus, std::string_view labels = "kai.scheduler/queue: team", std::string_view spec = "",
           std::string_view container = "") {
  return With(Workers(2, gpus, fmt::format("schedulerName: kai-scheduler, {}", spec), container), "/metadata/labels",
              fmt::format("{{{}}}", labels));
}

TEST(KaiQueues, HoldAGangToEachAncestor) {
  const auto tree = [](int top) {
    return KaiQueue("top", "", fmt::format("gpu: {{limit: {}, quota: -1}}", top)) +
           KaiQueue("team", "top", "gpu: {limit: -1, quota: 4}") +
           "---\n{kind: PriorityClass, metadata: {name: build}, value: 100}\n---\n{kind: PriorityClass, metadata: "
           "{name: train}, value: 50}";
  };
  EXPECT_THAT(LinesIn(tree(16), InKai(8)), IsEmpty());
  EXPECT_THAT(LinesIn(tree(15), InKai(8)),
              ElementsAre(HasSubstr(R"(KAI's queue "top", above "team", has a limit of 15)")));
  EXPECT_THAT(LinesIn(tree(16), InKai(8, "kai.scheduler/queue: team", "priorityClassName: train")), IsEmpty());
  EXPECT_THAT(LinesIn(tree(16), InKai(8, "kai.scheduler/queue: team", "priorityClassName: build")),
              ElementsAre(StartsWith("error kai-queue-size")));
  EXPECT_THAT(LinesIn(tree(16), InKai(8, "kai.scheduler/queue: team, kai.scheduler/preemptibility: preemptible",
                                      "priorityClassName: build")),
              IsEmpty());
  EXPECT_THAT(LinesIn(tree(16), InKai(1, "kai.scheduler/queue: top")),
              ElementsAre(StartsWith("error kai-queue: KAI's queue \"top\" has children")));
  EXPECT_THAT(LinesIn(tree(16), InKai(1, "")),
              ElementsAre(StartsWith("warning kai-queue: KAI's queue \"default-queue\"")));
  EXPECT_THAT(LinesIn(tree(15), InKai(8, "project: team")), ElementsAre(StartsWith("warning kai-queue-size")));
  // The job's label comes before its pods'.
  EXPECT_THAT(LinesIn(tree(16), With(InKai(8), kWorkerPod + "/metadata/labels", "{kai.scheduler/queue: top}")),
              IsEmpty());
}

TEST(KaiQueues, CountMillicoresMegabytesAndFractions) {
  const auto lines_for = [](std::string_view limits, const Json& job) {
    return LinesIn(KaiQueue("team", "", limits), job);
  };
  const Json job = InKai(0, "kai.scheduler/queue: team", "", "resources: {requests: {cpu: 2, memory: 1G}}");
  EXPECT_THAT(lines_for("cpu: {limit: 4000}, memory: {limit: 2000}", job), IsEmpty());
  EXPECT_THAT(lines_for("cpu: {limit: 3999}, memory: {limit: -1}", job), ElementsAre(HasSubstr("needs 4 CPUs")));
  EXPECT_THAT(lines_for("cpu: {limit: -1}, memory: {limit: 1999}", job), ElementsAre(HasSubstr("of memory")));
  const Json shares = With(InKai(0), kWorkerPod + "/metadata/annotations", "{gpu-fraction: '0.3'}");
  EXPECT_THAT(lines_for("gpu: {limit: 0.6}", shares), IsEmpty());
  EXPECT_THAT(lines_for("gpu: {limit: 0.5}", shares), ElementsAre(StartsWith("error kai-queue-size")));
}

TEST(KaiQueues, EndInACycle) {
  const std::string ring = KaiQueue("a", "b", "gpu: {limit: -1}") + KaiQueue("b", "a", "gpu: {limit: -1}");
  EXPECT_THAT(LinesIn(ring + KaiQueue("team", "a", "gpu: {limit: -1}"), InKai(1)), IsEmpty());
}

TEST(KaiQueues, MeetARequirementForAQueueOnlyIfThePolicyMeansThem) {
  const auto refuses = testing::Contains(StartsWith("error policy/queue"));
  EXPECT_THAT(Summary(Gate("{allowedQueues: [team]}").Create(InKai(0))), refuses);
  EXPECT_THAT(Summary(Gate("{allowedQueues: [team], queueSystem: KAI}").Create(InKai(0))), IsEmpty());
  EXPECT_EQ(Gate("{defaults: {queue: team}, queueSystem: KAI}").Stored(InKai(0, ""))["metadata"]["labels"],
            Yaml("kai.scheduler/queue: team"));
}

TEST(VolcanoQueues, WarnOfAParentThatIsTooSmallAndRefuseOneWithChildren) {
  const std::string cluster =
      "{kind: Queue, metadata: {name: top}, spec: {parent: root, capability: {nvidia.com/gpu: 8}}}\n---\n"
      "{kind: Queue, metadata: {name: team}, spec: {parent: top}}";
  const auto job = [](std::string_view queue, int gpus) {
    return Yaml(
        fmt::format("{{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {{name: j}}, spec: {{queue: {}, "
                    "tasks: [{{name: w, replicas: 2, template: {}}}]}}}}",
                    queue, TemplateYaml("c", gpus)));
  };
  EXPECT_THAT(LinesIn(cluster, job("team", 4)), IsEmpty());
  EXPECT_THAT(LinesIn(cluster, job("team", 8)),
              ElementsAre(testing::AllOf(StartsWith("warning gang-queue"), HasSubstr(R"("top", above "team")"))));
  EXPECT_THAT(LinesIn(cluster, job("top", 4)),
              ElementsAre(StartsWith("error gang-queue: Volcano's queue \"top\" has children")));
}

}  // namespace
}  // namespace jobgate::test
