// Why pods have no node, from the objects around them. The scheduler's own words are tested end to end.

#include <gmock/gmock.h>

#include "base/text.h"
#include "diagnose/diagnosis.h"
#include "diagnose/evidence_types.h"
#include "diagnose/inventory/snapshot_fields.h"
#include "document/yaml/reader.h"
#include "kube/store/autoscaler_status.h"
#include "kube/store/snapshot.h"
#include "scene.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// A JAXJob in the namespace ml, whose pods are five minutes old. What is not added does not exist.
class Floor {
 public:
  // `spec` is the inside of a YAML flow map. The first pods are on `nodes`, and the rest have none.
  Floor(int pods, int gpus, std::string_view spec = "", const Strings& nodes = {}) {
    const std::string pod = fmt::format(
        "{{containers: [{{name: jax, image: 'r.io/a:1', resources: {{limits: {{nvidia.com/gpu: {}}}}}}}], {}}}", gpus,
        spec);
    Add(fmt::format(
        "{{kind: JAXJob, metadata: {{name: j, uid: job}}, status: {{conditions: [{{type: Created, status: 'True'}}]}}, "
        "spec: {{jaxReplicaSpecs: {{Worker: {{replicas: {}, template: {{metadata: {{labels: {{app: a}}}}, spec: "
        "{}}}}}}}}}}}",
        pods, pod));
    for (size_t i = 0; i < static_cast<size_t>(pods); ++i) {
      Add(
          fmt::format("{{kind: Pod, metadata: {{name: j-worker-{0}, uid: p{0}, labels: {{app: a}}, ownerReferences: "
                      "[{{apiVersion: kubeflow.org/v1, kind: JAXJob, name: j, uid: job}}]}}, spec: {1}}}",
                      i, pod));
      objects_.back().merge_patch(
          Yaml(i < nodes.size() ? fmt::format("{{spec: {{nodeName: {}}}, status: {{phase: Running}}}}", nodes[i])
                                : "status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: "
                                  "Unschedulable}]}"));
    }
  }

  Floor& Add(std::string_view yaml) {
    objects_.push_back(Yaml(yaml));
    objects_.back()["metadata"]["creationTimestamp"] = FormatTime(CurrentTime() - std::chrono::minutes(5));
    return *this;
  }
  Floor& Node(std::string_view name, std::string_view labels = "", std::string_view patch = "{}") {
    Add(
        fmt::format("{{kind: Node, metadata: {{name: {0}, labels: {{kubernetes.io/hostname: {0}, {1}}}}}, "
                    "status: {{allocatable: {{cpu: 64, nvidia.com/gpu: 8}}}}}}",
                    name, labels));
    objects_.back().merge_patch(Yaml(patch));
    return *this;
  }
  Floor& Holder(std::string_view name, std::string_view node, int gpus, std::string_view patch = "{}") {
    Add(
        fmt::format("{{kind: Pod, metadata: {{name: {}}}, status: {{phase: Running}}, spec: {{nodeName: {}, "
                    "containers: [{{name: c, resources: {{limits: {{nvidia.com/gpu: {}}}}}}}]}}}}",
                    name, node, gpus));
    objects_.back().merge_patch(Yaml(patch));
    return *this;
  }
  // It is about the job's last pod, unless `about` names a claim.
  Floor& Event(std::string_view source, std::string_view reason, std::string_view message,
               std::string_view about = "") {
    const Json last = *std::find_if(objects_.rbegin(), objects_.rend(), [](const Json& object) {
      return object["metadata"]["name"].get<std::string>().starts_with("j-worker");
    });
    Add(fmt::format("{{kind: Event, metadata: {{name: e{}}}, reason: {}, source: {{component: {}}}}}", objects_.size(),
                    reason, source));
    objects_.back().update(
        {{"message", message},
         {"type", reason.find("Failed") != std::string_view::npos ? "Warning" : "Normal"},
         {"lastTimestamp", FormatTime(CurrentTime() - std::chrono::seconds(60 - objects_.size()))},
         {"involvedObject", about.empty() ? Json{{"kind", "Pod"}, {"name", last["metadata"]["name"]}}
                                          : Json{{"kind", "PersistentVolumeClaim"}, {"name", about}}}});
    return *this;
  }
  // Merges `patch` into each of the job's pods that has no node.
  Floor& Patch(std::string_view patch) {
    for (Json& object : objects_) {
      if (object["kind"] == "Pod" && !object["spec"].contains("nodeName")) object.merge_patch(Yaml(patch));
    }
    return *this;
  }
  Floor& PatchJob(std::string_view patch) {
    objects_.front().merge_patch(Yaml(patch));
    return *this;
  }
  // The author sent the job of `other`, and a webhook made this one of it.
  Floor& SentAs(const Floor& other) {
    sent_ = DumpJson(other.objects_.front());
    return *this;
  }
  Floor& Without(std::string resource) {
    unknown_.push_back(std::move(resource));
    return *this;
  }

  Cause First(std::string_view policy = "{}", Audience audience = Audience::kCaller) const {
    static const std::vector<StoredType> kTypes = DiagnosisTypes(BuiltInCatalog());
    Store cluster;
    for (Json object : objects_) {
      if (object["kind"] == "ConfigMap") {
        cluster.Put(kStoredAutoscalerStatus, TrimAutoscalerStatus(Tree(object).root()));
        continue;
      }
      const StoredType& type = *std::ranges::find(kTypes, object["kind"].get<std::string>(), &StoredType::kind);
      object["apiVersion"] = type.api_version();
      if (type.namespaced) object["metadata"].emplace("namespace", "ml");
      cluster.Put(type, object);
    }
    for (const StoredType& type : kTypes)
      cluster.MarkComplete(type.resource(), std::ranges::count(unknown_, type.resource()) > 0 ? "ml" : "");
    const Cause cause = FirstIn(cluster, policy, audience);
    Store snapshot;
    ReadSnapshot(DumpJson(TakeSnapshot(cluster, BuiltInCatalog(), {})), "snapshot", kTypes, snapshot);
    if (unknown_.empty()) {
      EXPECT_EQ(CauseAsJson(FirstIn(snapshot, policy, audience)), CauseAsJson(cause));
    }
    return cause;
  }
  // Returns the outlook, the rule and the message.
  std::string Told(std::string_view policy = "{}", Audience audience = Audience::kCaller) const {
    const Cause cause = First(policy, audience);
    return fmt::format("{} {}: {}", OutlookName(cause.outlook), cause.rule.substr(6), cause.message);
  }

 private:
  Cause FirstIn(const Store& cluster, std::string_view policy, Audience audience) const {
    const Kind& kind = *BuiltInCatalog().Find("kubeflow.org/v1", "JAXJob");
    Json stored = cluster.Find({kind.info().resource(), "ml", "j"}).object->ToJson();
    if (!sent_.empty()) stored["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] = sent_;
    const Tree tree(MakeDocument(AsApplied(std::move(stored))));
    const Workload job = kind.Read(tree.root(), "ml", cluster);
    OwnerIndex index(cluster);
    const JobFamily family(FamilyTypes(BuiltInCatalog(), kind), QueueSystems(), job, index);
    const Gate gate(policy);
    const Settings settings = gate.settings();
    return Diagnose(kind, job, family, &settings, audience).causes.at(0);
  }

  std::vector<Json> objects_;
  Strings unknown_;
  std::string sent_;
};

constexpr const char* kCordoned = "spec: {unschedulable: true}";
constexpr const char* kFixedNodes = "cluster: {fixedNodes: true}";

std::string TaintedWith(std::string_view key) {
  return fmt::format("spec: {{taints: [{{key: {}, effect: NoSchedule}}]}}", key);
}

std::string Required(std::string_view kind, std::string_view topology, std::string_view app = "a") {
  return fmt::format(
      "affinity: {{{}: {{requiredDuringSchedulingIgnoredDuringExecution: [{{topologyKey: {}, "
      "labelSelector: {{matchLabels: {{app: {}}}}}}}]}}}}",
      kind, topology, app);
}

TEST(SchedulingCause, IsNeverOnlyIfTheClusterAtItsBestWouldNotDo) {
  EXPECT_THAT(Floor(1, 16).Node("a").Node("b", "", kCordoned).Told(),
              AllOf(StartsWith("needs-action no-node-fits"), HasSubstr("needs 16 GPUs, and the largest node")));
  EXPECT_THAT(Floor(3, 8, "", {"a"}).Node("a").Node("b").Holder("h", "b", 8).Told(),
              HasSubstr("would hold 2 if empty"));
  EXPECT_THAT(Floor(1, 8).Node("a", "", kCordoned).Told(),
              AllOf(StartsWith("waiting"), HasSubstr("1 is cordoned (a)")));
  EXPECT_THAT(Floor(1, 8).Node("a", "", TaintedWith("node.kubernetes.io/disk-pressure")).Told(),
              AllOf(StartsWith("waiting"), HasSubstr("disk-pressure (a)")));
  EXPECT_THAT(
      Floor(1, 8).Node("a", "", "status: {allocatable: {nvidia.com/gpu: 7}, capacity: {nvidia.com/gpu: 8}}").Told(),
      AllOf(StartsWith("waiting"), HasSubstr("a offers only 7 of its 8 GPUs")));
  // The first pod may stay on a node that has since been tainted.
  EXPECT_THAT(Floor(2, 8, "", {"a"}).Node("a", "", TaintedWith("repair")).Node("b").Holder("h", "b", 8).Told(),
              StartsWith("waiting"));
  const char* daemon = "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: d, uid: d}]}";
  EXPECT_THAT(Floor(1, 8).Node("a").Holder("d", "a", 1, daemon).Told(),
              AllOf(StartsWith("needs-action"), HasSubstr("DaemonSets")));
}

TEST(SchedulingCause, IsUnknownWhereTheObjectsDoNotSettleIt) {
  EXPECT_THAT(Floor(1, 8).Node("a").Told(), StartsWith("unknown unschedulable"));
  EXPECT_THAT(Floor(1, 16).Node("a").Without("nodes").Told(), StartsWith("unknown"));
  EXPECT_THAT(Floor(1, 8).Node("a", "", "status: {allocatable: {nvidia.com/gpu: 0}}").Told(),
              AllOf(StartsWith("unknown"), HasSubstr("device plugin")));
  EXPECT_THAT(Floor(1, 16, "schedulerName: shares").Node("a").Told(), StartsWith("unknown"));
  EXPECT_THAT(Floor(1, 16).Node("a", "karpenter.sh/nodepool: p").Without("nodepools.karpenter.sh").Told(),
              StartsWith("unknown"));

  Floor hidden = Floor(1, 8).Node("a").Without("pods");
  EXPECT_THAT(hidden.Told(), StartsWith("unknown"));
  hidden.Event("default-scheduler", "FailedScheduling", "0/1 nodes are available: 1 Insufficient nvidia.com/gpu.");
  EXPECT_THAT(hidden.Told(), StartsWith("waiting"));
  EXPECT_EQ(hidden.First().evidence, Basis::kMessage);
}

TEST(SchedulingCause, GoesByThePodAndNotByItsTemplate) {
  const char* tolerates = "spec: {tolerations: [{key: team, operator: Exists}]}";
  Floor floor = Floor(1, 8).Node("a", "rack: a", TaintedWith("team")).Holder("h", "a", 8);
  EXPECT_THAT(floor.Told(), HasSubstr("does not tolerate the taint team"));
  EXPECT_THAT(floor.Patch(tolerates).Told(), StartsWith("waiting"));
  EXPECT_THAT(floor.Patch("spec: {nodeSelector: {rack: b}}").Told(), HasSubstr("no node has rack=b"));
  EXPECT_FALSE(IsGroundToStop(floor.First(kFixedNodes))) << "someone else added that selector";
}

TEST(SchedulingCause, NamesHoldersOnlyToThoseWhoMayReadThem) {
  const Floor floor =
      Floor(1, 8).Node("a").Node("b").Holder("mine", "a", 3).Holder("theirs", "b", 2, "metadata: {namespace: vision}");
  EXPECT_THAT(floor.Told(),
              HasSubstr("2 have no room for 8 GPUs, with 5 GPUs in use by Pod/mine (3) and Pod/theirs in vision (2); "
                        "11 GPUs are free there, but at most 6 on one node"));
  EXPECT_THAT(floor.Told("{}", Audience::kTenant), AllOf(HasSubstr("Pod/mine (3) and 1 pod in other namespaces (2)"),
                                                         Not(HasSubstr("theirs")), Not(HasSubstr("vision"))));
  EXPECT_THAT(Floor(1, 8).Node("a").Holder("done", "a", 8, "status: {phase: Succeeded}").Told(), StartsWith("unknown"));
}

TEST(SchedulingCause, SeesWhatElseOtherPodsTake) {
  const char* labelled = "metadata: {labels: {app: b}}";
  const char* port = "spec: {containers: [{name: jax, image: 'r.io/a:1', ports: [{containerPort: 9, hostPort: 9}]}]}";
  EXPECT_THAT(Floor(1, 1).Patch(port).Node("a").Holder("h", "a", 0, port).Told(),
              HasSubstr("a host port that is held by Pod/h"));
  EXPECT_THAT(Floor(1, 1, Required("podAntiAffinity", "rack", "b"))
                  .Node("a", "rack: r")
                  .Node("b", "rack: r")
                  .Holder("h", "a", 0, labelled)
                  .Told(),
              AllOf(StartsWith("waiting"), HasSubstr("2 are ruled out by an anti-affinity with Pod/h")));
  EXPECT_THAT(Floor(1, 1)
                  .Node("a", "rack: r")
                  .Holder("h", "a", 0, "spec: {" + Required("podAntiAffinity", "rack") + "}")
                  .Told(),
              HasSubstr("an anti-affinity with Pod/h"));
  Floor lonely = Floor(1, 8, Required("podAffinity", "rack", "b")).Node("a", "rack: r").Node("b", "rack: s");
  EXPECT_THAT(lonely.Told(), AllOf(StartsWith("needs-action"), HasSubstr("only beside another pod")));
  EXPECT_THAT(lonely.Holder("h", "a", 1, labelled).Told(), StartsWith("waiting"));
}

TEST(SchedulingCause, SeesAJobInItsOwnWay) {
  const Floor small_rack = Floor(2, 8, Required("podAffinity", "rack"), {"a"})
                               .Node("a", "rack: r")
                               .Node("b", "rack: s")
                               .Node("c", "rack: s");
  EXPECT_THAT(small_rack.Told(), StartsWith("needs-action blocks-itself"));
  EXPECT_FALSE(IsGroundToStop(small_rack.First(kFixedNodes)));
  EXPECT_THAT(Floor(2, 8, Required("podAffinity", "rack"), {"b"})
                  .Node("a", "rack: r")
                  .Node("b", "rack: s")
                  .Node("c", "rack: s")
                  .Holder("h", "c", 1)
                  .Told(),
              StartsWith("waiting"));
}

TEST(SchedulingCause, IsAGroundToStopOnlyOnFixedNodesAndNeverForATaint) {
  EXPECT_TRUE(IsGroundToStop(Floor(1, 16).Node("a").First(kFixedNodes)));
  EXPECT_TRUE(IsGroundToStop(Floor(1, 1, "nodeSelector: {pool: x}").Node("a").First(kFixedNodes)));
  EXPECT_TRUE(IsGroundToStop(Floor(2, 8).Node("a").First(kFixedNodes)));
  EXPECT_FALSE(IsGroundToStop(Floor(1, 16).Node("a").First()));
  EXPECT_FALSE(IsGroundToStop(Floor(1, 8).Node("a", "", TaintedWith("team")).First(kFixedNodes)));
  EXPECT_FALSE(IsGroundToStop(Floor(2, 8).Node("a").Node("b", "", TaintedWith("repair")).First(kFixedNodes)));
  EXPECT_FALSE(IsGroundToStop(
      Floor(2, 8).Node("a").Node("b", "", "status: {allocatable: {nvidia.com/gpu: 0}}").First(kFixedNodes)));
  EXPECT_FALSE(
      IsGroundToStop(Floor(1, 16).Node("a").Event("cluster-autoscaler", "TriggeredScaleUp", "").First(kFixedNodes)));
}

TEST(SchedulingCause, IsNoGroundToStopWhereAWebhookReplacedPartOfAConstraint) {
  const auto in_pool = [](std::string_view pool) {
    return Floor(1, 8,
                 fmt::format(
                     "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
                     "{{nodeSelectorTerms: [{{matchExpressions: [{{key: pool, operator: In, values: [{}]}}]}}]}}}}}}",
                     pool))
        .Node("a", "pool: a");
  };
  EXPECT_TRUE(IsGroundToStop(in_pool("gone").SentAs(in_pool("gone")).First(kFixedNodes)));
  EXPECT_FALSE(IsGroundToStop(in_pool("gone").SentAs(in_pool("a")).First(kFixedNodes)));

  const auto requesting = [](int cpus) {
    const std::string containers = fmt::format(
        "{{spec: {{containers: [{{name: jax, image: 'r.io/a:1', resources: {{requests: {{cpu: {}}}, limits: {{cpu: "
        "200}}}}}}]}}}}",
        cpus);
    return Floor(1, 0)
        .Node("a")
        .Patch(containers)
        .PatchJob("spec: {jaxReplicaSpecs: {Worker: {template: " + containers + "}}}");
  };
  EXPECT_TRUE(IsGroundToStop(requesting(100).SentAs(requesting(100)).First(kFixedNodes)));
  EXPECT_FALSE(IsGroundToStop(requesting(100).SentAs(requesting(4)).First(kFixedNodes)));
}

TEST(SchedulingCause, IsNoGroundToStopWhereAnAddedSelectorHidesAMisfitThatIsNone) {
  const auto steered = [](int gpus, const std::string& spec = "") {
    return Floor(1, gpus, "nodeSelector: {pool: gone}, " + spec).SentAs(Floor(1, gpus, spec));
  };
  EXPECT_TRUE(IsGroundToStop(steered(16).Node("a").First(kFixedNodes)));
  EXPECT_FALSE(IsGroundToStop(steered(8).Node("a").First(kFixedNodes)));
  EXPECT_FALSE(IsGroundToStop(steered(16, "schedulerName: shares").Node("a").First(kFixedNodes)));
  EXPECT_FALSE(
      IsGroundToStop(steered(8).Node("a", "", "status: {allocatable: {nvidia.com/gpu: 0}}").First(kFixedNodes)));
}

TEST(GroundsToStop, AnErrorThatWasLiftedForSomeoneIsNone) {
  Floor floor(0, 1, "volumes: [{name: a, emptyDir: {}}, {name: a, emptyDir: {}}]");
  floor.PatchJob("spec: {jaxReplicaSpecs: {Worker: {replicas: 1}}}")
      .Add(
          "{kind: Event, metadata: {name: e}, involvedObject: {name: j, uid: job}, type: Warning, reason: "
          "FailedCreatePod, message: Pod is invalid}");
  const Cause cause = floor.First();
  EXPECT_TRUE(IsGroundToStop(cause)) << Describe(cause);
  EXPECT_FALSE(IsGroundToStop(floor.First(fmt::format(
      "exceptions: [{{reason: r, until: '2999-01-01T00:00:00Z', users: [bob], rules: [{}]}}]", cause.rule))));
}

// The messages follow the autoscalers' sources, since neither runs without a cloud.
TEST(SchedulingCause, LetsAnAutoscalerDecideWhereItShowsNoPools) {
  const auto told = [](std::string_view reason, std::string_view message) {
    return Floor(1, 8, "nodeSelector: {pool: x}").Node("a").Event("cluster-autoscaler", reason, message).Told();
  };
  const std::string no = "pod didn't trigger scale-up: ";
  const std::string misfit = no + "1 Insufficient nvidia.com/gpu, 2 node(s) didn't match Pod's node affinity/selector";
  EXPECT_THAT(told("TriggeredScaleUp", "anything"), StartsWith("waiting scaling-up"));
  EXPECT_THAT(told("NotTriggerScaleUp", misfit), StartsWith("needs-action no-node-fits"));
  for (const char* passing :
       {"max node group size reached", "max total nodes in cluster reached", "max cluster cpu limit reached",
        "exceeded quota: \"cluster-wide\", resources: cpu", "in backoff after failed scale-up"})
    EXPECT_THAT(told("NotTriggerScaleUp", misfit + ", 1 " + passing), StartsWith("waiting")) << passing;
  for (const std::string& unclear : {no, misfit + ", 1 for a new reason"})
    EXPECT_THAT(told("NotTriggerScaleUp", unclear), StartsWith("unknown"));
  EXPECT_THAT(told("FailedScaleUp", "failed: GCE out of resources."), StartsWith("waiting"));

  Floor refused = Floor(1, 8, "nodeSelector: {pool: x}").Node("a");
  refused.Event("cluster-autoscaler", "FailedScaleUp", "failed: GCE quota exceeded.");
  refused.Event("cluster-autoscaler", "NotTriggerScaleUp", no + "1 in backoff after failed scale-up");
  EXPECT_THAT(refused.Told(), AllOf(StartsWith("needs-action"), HasSubstr("GCE quota exceeded")));
  EXPECT_THAT(Floor(1, 8).Node("a").Holder("h", "a", 8).Event("cluster-autoscaler", "NotTriggerScaleUp", misfit).Told(),
              StartsWith("waiting nodes-busy"));
}

TEST(SchedulingCause, ReadsClusterAutoscalersStatus) {
  const auto told = [](std::string_view reason, std::string_view groups, int minutes_ago = 0) {
    Floor floor = Floor(1, 8, "nodeSelector: {pool: x}").Node("a");
    if (!reason.empty()) floor.Event("cluster-autoscaler", reason, "1 in backoff after failed scale-up");
    const std::string status = fmt::format("clusterWide:\n  health: {{lastProbeTime: '{}'}}\nnodeGroups: [{}]",
                                           FormatTime(CurrentTime() - std::chrono::minutes(minutes_ago)), groups);
    return floor.Add(DumpJson(Json{{"kind", "ConfigMap"}, {"data", {{"status", status}}}})).Told();
  };
  const auto failed = [](std::string_view code) {
    return fmt::format(
        "{{name: zones/a/gpu, health: {{maxSize: 4}}, scaleUp: {{status: Backoff, backoffInfo: "
        "{{errorCode: {}, errorMessage: its words}}}}}},",
        code);
  };
  const std::string quota = failed("QUOTA_EXCEEDED");
  const std::string stock = failed("RESOURCE_POOL_EXHAUSTED");
  const std::string growing = "{name: b, scaleUp: {status: InProgress}}";
  for (const char* reason : {"NotTriggerScaleUp", "TriggeredScaleUp"}) {
    SCOPED_TRACE(reason);
    EXPECT_THAT(told(reason, quota),
                AllOf(StartsWith("needs-action"), HasSubstr(R"("gpu" backs off after "QUOTA_EXCEEDED": its words)")));
    EXPECT_THAT(told(reason, stock), AllOf(StartsWith("waiting"), HasSubstr("RESOURCE_POOL_EXHAUSTED")));
    for (const std::string& hopeful : {quota + stock, quota + growing, failed("nonsense"), std::string("[")})
      EXPECT_THAT(told(reason, hopeful), StartsWith("waiting")) << hopeful;
    EXPECT_THAT(told(reason, quota, 600), AllOf(StartsWith("waiting"), Not(HasSubstr("QUOTA"))))
        << "it has spoken since";
  }
  EXPECT_THAT(told("", "{name: b, health: {cloudProviderTarget: 0, maxSize: 4}}"), StartsWith("unknown scaling-up"));
  EXPECT_THAT(told("", "{name: b, health: {cloudProviderTarget: 4, maxSize: 4}}"),
              StartsWith("needs-action no-node-fits"));
  EXPECT_THAT(told("", growing, 600), AllOf(StartsWith("needs-action"), HasSubstr("last wrote its status 10h")));
}

TEST(SchedulingCause, GoesByThePoolsThatAreShown) {
  const auto karpenter = [](int pods, std::string_view in_use, std::string_view message) {
    Floor floor = Floor(pods, 8, "nodeSelector: {karpenter.sh/nodepool: p}").Node("a");
    floor.Add(
        fmt::format("{{kind: NodePool, metadata: {{name: p}}, spec: {{limits: {{nvidia.com/gpu: 16}}}}, status: "
                    "{{resources: {{{}}}}}}}",
                    in_use));
    return (message.empty() ? floor : floor.Event("karpenter", "FailedScheduling", message)).Told();
  };
  const char* at_limit = "Failed to schedule pod, all available instance types exceed limits for nodepool \"p\"";
  EXPECT_THAT(karpenter(1, "", ""), AllOf(StartsWith("waiting"), HasSubstr("until the pool \"p\" adds a node")));
  EXPECT_THAT(karpenter(1, "nvidia.com/gpu: 16", "nonsense"),
              AllOf(StartsWith("waiting"), HasSubstr("is at its limit")));
  EXPECT_THAT(karpenter(3, "", at_limit), AllOf(StartsWith("needs-action"), HasSubstr("a limit of 16")));
  EXPECT_THAT(karpenter(1, "", "did not tolerate taint; no instance type has enough resources"),
              StartsWith("needs-action"));
  EXPECT_THAT(karpenter(1, "", "did not tolerate taint; no instance type has the required offering"),
              StartsWith("waiting"));
  EXPECT_THAT(karpenter(1, "", "did not tolerate taint; nonsense"), StartsWith("unknown"));

  const char* declared =
      "cluster: {nodePools: [{name: p, maxNodes: 2, labels: {pool: x}, allocatable: {nvidia.com/gpu: 8}}]}";
  const char* full = "pod didn't trigger scale-up: 1 max node group size reached";
  EXPECT_THAT(Floor(2, 8, "nodeSelector: {pool: x}").Node("a").Told(declared), StartsWith("waiting scaling-up"));
  EXPECT_THAT(Floor(3, 8, "nodeSelector: {pool: x}")
                  .Node("a")
                  .Event("cluster-autoscaler", "NotTriggerScaleUp", full)
                  .Told(declared),
              StartsWith("needs-action no-node-fits"));
}

TEST(SchedulingCause, ReadsWhatTheCloudAnsweredKarpenter) {
  const auto told = [](std::string_view claim, std::string_view answer, int seconds_ago,
                       Audience audience = Audience::kCaller) {
    Floor floor = Floor(1, 8, "nodeSelector: {karpenter.sh/nodepool: p}").Node("a");
    floor.Add("{kind: NodePool, metadata: {name: p}}").Event("karpenter", "Nominated", "");
    floor.Add(
        fmt::format("{{kind: Event, metadata: {{name: c, namespace: default}}, reason: InsufficientCapacityError, "
                    "involvedObject: {{kind: NodeClaim, name: {}}}, message: '{}', lastTimestamp: '{}'}}",
                    claim, answer, FormatTime(CurrentTime() - std::chrono::seconds(seconds_ago))));
    return floor.Told("{}", audience);
  };
  EXPECT_THAT(told("p-x7k2p", "VcpuLimitExceeded", 0), AllOf(StartsWith("needs-action"), HasSubstr("VcpuLimit")));
  EXPECT_THAT(told("p-x7k2p", "VcpuLimitExceeded; InsufficientInstanceCapacity", 0), StartsWith("waiting"));
  EXPECT_THAT(told("p-x7k2p", "nonsense", 0), StartsWith("unknown"));
  EXPECT_THAT(told("p-x7k2p", "VcpuLimitExceeded", 200), AllOf(StartsWith("waiting"), HasSubstr("VcpuLimit")));
  for (const std::string& unrelated :
       {told("p-2-x7k2p", "VcpuLimitExceeded", 0), told("p-x7k2p", "VcpuLimitExceeded", 3000),
        told("p-x7k2p", "VcpuLimitExceeded", 0, Audience::kTenant)})
    EXPECT_THAT(unrelated, AllOf(StartsWith("waiting"), testing::Not(HasSubstr("VcpuLimit"))));
}

TEST(SchedulingCause, HearsOfUnseenHoldersFromAnyPodOfAGang) {
  Floor floor = Floor(2, 8, "schedulerName: volcano").Node("a").Node("b").Without("pods");
  EXPECT_THAT(floor.Told(), StartsWith("unknown"));
  EXPECT_THAT(floor.Event("volcano", "FailedScheduling", "1 Insufficient nvidia.com/gpu").Told(),
              StartsWith("waiting nodes-busy"));
}

TEST(SchedulingCause, OfAQueuedJobIsCertainOnlyOnFixedNodes) {
  Floor floor = Floor(0, 16).Node("a").Without("snapshot");
  floor.Add(
      "{kind: Workload, metadata: {name: w, ownerReferences: [{apiVersion: kubeflow.org/v1, kind: JAXJob, name: j, "
      "uid: job}]}, status: {conditions: [{type: QuotaReserved, status: 'False', reason: WaitingForQuota}]}}");
  floor.PatchJob("spec: {runPolicy: {suspend: true}, jaxReplicaSpecs: {Worker: {replicas: 1}}}");
  EXPECT_EQ(floor.First().rule, "cluster/node");
  EXPECT_EQ(floor.First().outlook, Outlook::kUnknown);
  EXPECT_EQ(floor.First().blame, Blame::kNobody);
  EXPECT_EQ(floor.First(kFixedNodes).rule, "cluster/node");
  EXPECT_EQ(floor.First(kFixedNodes).outlook, Outlook::kNeedsAction);
  EXPECT_FALSE(IsGroundToStop(floor.First(kFixedNodes)));
}

TEST(SchedulingCause, ReadsThePodsClaims) {
  const auto mounting = [](std::string_view claim_spec, std::string_view phase = "Pending") {
    Floor floor = Floor(1, 1, "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]").Node("a");
    if (phase.empty()) return floor;
    return floor.Add(
        fmt::format("{{kind: PersistentVolumeClaim, metadata: {{name: data}}, spec: {{{}}}, status: {{phase: {}}}}}",
                    claim_spec, phase));
  };
  const char* late =
      "{kind: StorageClass, metadata: {name: c}, provisioner: a.io, volumeBindingMode: WaitForFirstConsumer}";
  EXPECT_TRUE(IsGroundToStop(mounting("", "").First()));
  const Cause added =
      Floor(1, 1).Node("a").Patch("spec: {volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]}").First();
  EXPECT_EQ(added.rule, "stuck/missing-claim");
  EXPECT_FALSE(IsGroundToStop(added));
  EXPECT_EQ(mounting("", "").First().field,
            "spec.jaxReplicaSpecs.Worker.template.spec.volumes[0].persistentVolumeClaim.claimName");
  EXPECT_THAT(mounting("storageClassName: c").Told(),
              HasSubstr("the StorageClass \"c\" of the claim \"data\" does not exist"));
  EXPECT_THAT(mounting("").Told(),
              AllOf(StartsWith("needs-action unbound-claim"), HasSubstr("the cluster has no default")));
  EXPECT_THAT(mounting("storageClassName: c").Add(late).Holder("h", "a", 8).Told(), StartsWith("waiting nodes-busy"));
  Floor chosen = mounting("storageClassName: c").Add(late).Patch("status: {conditions: null}");
  EXPECT_THAT(chosen.Told(), AllOf(StartsWith("needs-action unbound-claim"), HasSubstr("\"a.io\"")));
  EXPECT_THAT(chosen.Event("a.io", "Provisioning", "", "data").Told(), StartsWith("waiting"));
  EXPECT_THAT(chosen.Event("a.io", "ProvisioningFailed", "no such disk type", "data").Told(),
              AllOf(StartsWith("needs-action"), HasSubstr("no such disk type")));
  EXPECT_THAT(mounting("accessModes: [ReadWriteOncePod], volumeName: v", "Bound")
                  .Holder("h", "a", 0, "spec: {volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]}")
                  .Told(),
              AllOf(StartsWith("waiting"), HasSubstr("ReadWriteOncePod claim that is held by Pod/h")));
}

TEST(SchedulingCause, ReadsThePodsDevices) {
  const auto claiming = [](int count, std::string_view device_class = "gpu") {
    return Floor(1, 0, "resourceClaims: [{name: g, resourceClaimTemplateName: t}]")
        .Node("a")
        .Add("{kind: DeviceClass, metadata: {name: gpu}}")
        .Add(fmt::format("{{kind: ResourceClaimTemplate, metadata: {{name: t}}, spec: {{spec: {{devices: {{requests: "
                         "[{{name: g, exactly: {{deviceClassName: {}, count: {}}}}}]}}}}}}}}",
                         device_class, count));
  };
  const char* slice =
      "{kind: ResourceSlice, metadata: {name: a}, spec: {driver: d.io, nodeName: a, pool: {name: a, "
      "resourceSliceCount: 1}, "
      "devices: [{name: d0}, {name: d1}]}}";
  const char* holder =
      "{kind: ResourceClaim, metadata: {name: h}, status: {reservedFor: [{name: h}], allocation: {devices: {results: "
      "[{driver: d.io, pool: a, device: d0}]}}}}";
  EXPECT_THAT(claiming(3).Add(slice).Told(), StartsWith("needs-action no-node-fits"));
  EXPECT_THAT(claiming(2).Add(slice).Add(holder).Told(), AllOf(StartsWith("waiting"), HasSubstr("at most 1 free")));
  EXPECT_THAT(claiming(2).Told(), StartsWith("unknown")) << "the driver may be down";
  EXPECT_THAT(claiming(2, "gpo").Told(), AllOf(StartsWith("needs-action"), HasSubstr("DeviceClass \"gpo\"")));
}

TEST(SchedulingCause, TakesMorePodsOfTheirOwnKindThanItPlacesAtOnce) {
  Floor floor(1, 8);
  for (int i = 1; i < 40; ++i) {
    floor.Add(
        fmt::format("{{kind: Pod, metadata: {{name: j-worker-{0}, ownerReferences: [{{apiVersion: v1, kind: JAXJob, "
                    "name: j, uid: job}}]}}, "
                    "spec: {{tolerations: [{{key: k{0}, operator: Exists}}], containers: [{{name: jax, resources: "
                    "{{limits: {{nvidia.com/gpu: 8}}}}}}]}}, "
                    "status: {{phase: Pending, conditions: [{{type: PodScheduled, status: 'False'}}]}}}}",
                    i));
  }
  EXPECT_THAT(floor.Node("a").Holder("h", "a", 8).Told(), StartsWith("waiting nodes-busy: 40 of 40 pods"));
}

}  // namespace
}  // namespace jobgate::test
