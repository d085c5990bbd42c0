#include <gmock/gmock.h>

#include "base/failure.h"
#include "base/text.h"
#include "controller/cache/cache.h"
#include "diagnose/inventory/status_rows.h"
#include "engine/catalog.h"
#include "engine/claim_review.h"
#include "policy/load.h"
#include "support/judge.h"

// Pods, Deployments and the like.
namespace jobgate::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::string_view kGpusOfTemplate = "/spec/template/spec/containers/0/resources/limits/nvidia.com~1gpu";

Json SetOfPods(std::string_view kind, int replicas, int gpus) {
  Json set = With(Example("deployment"), std::string(kGpusOfTemplate), std::to_string(gpus));
  set["kind"] = kind;
  set["metadata"].update({{"name", Lower(kind)}, {"uid", fmt::format("uid-of-{}", kind)}});
  set["spec"]["replicas"] = replicas;
  if (kind == "DaemonSet") set["spec"].erase("replicas");
  if (kind != "ReplicationController") return set;
  set["apiVersion"] = "v1";
  set["spec"].erase("selector");
  return set;
}

Json BareGpuPod(int gpus) {
  return {{"apiVersion", "v1"},
          {"kind", "Pod"},
          {"metadata", {{"name", "pod"}, {"uid", "uid-of-Pod"}}},
          {"spec", SetOfPods("Deployment", 1, gpus)["spec"]["template"]["spec"]}};
}

Json ChildOfWorkload(Json child, const Json& owner) {
  child["metadata"]["ownerReferences"] = Json::array({{{"apiVersion", owner["apiVersion"]},
                                                       {"kind", owner["kind"]},
                                                       {"name", owner["metadata"]["name"]},
                                                       {"uid", owner["metadata"]["uid"]},
                                                       {"controller", true}}});
  return child;
}

// A batch Job of two pods, each with `gpus`.
Json OwningJob(int gpus) {
  Json job = Example("batch-job", "{metadata: {uid: uid-of-Job}, spec: {parallelism: 2, completions: 2}}");
  job["spec"]["template"]["spec"]["containers"] = BareGpuPod(gpus)["spec"]["containers"];
  return job;
}

Gate WebhookWith(std::string_view policy) {
  Gate gate(policy);
  gate.from_file = false;
  return gate;
}

Strings RefusalsOf(const Verdict& verdict) {
  Strings rules;
  for (const Finding& finding : verdict.findings) {
    if (finding.severity == Severity::kError) rules.push_back(finding.rule);
  }
  EXPECT_EQ(verdict.decision, rules.empty() ? Decision::kAllow : Decision::kDeny);
  return rules;
}

TEST(Workloads, CountAtTheirReplicas) {
  const Gate gate = WebhookWith("limits: {gpus: 2}");
  for (const char* kind : {"Deployment", "StatefulSet", "ReplicaSet", "ReplicationController"}) {
    EXPECT_THAT(Summary(gate.Create(SetOfPods(kind, 2, 1))), IsEmpty()) << kind;
    EXPECT_THAT(Summary(gate.Create(SetOfPods(kind, 3, 1))), ElementsAre("error policy/gpus spec.replicas")) << kind;
    EXPECT_THAT(RefusalsOf(gate.Update(SetOfPods(kind, 3, 1), SetOfPods(kind, 3, 0))), ElementsAre("policy/gpus"))
        << kind;
    EXPECT_THAT(RefusalsOf(gate.Update(SetOfPods(kind, 3, 1), SetOfPods(kind, 4, 1))), IsEmpty()) << kind;
  }
  EXPECT_THAT(RefusalsOf(gate.Create(SetOfPods("DaemonSet", 0, 2))), IsEmpty());
  EXPECT_THAT(RefusalsOf(gate.Create(SetOfPods("DaemonSet", 0, 3))), ElementsAre("policy/gpus"));
  EXPECT_THAT(RefusalsOf(gate.Create(BareGpuPod(3))), ElementsAre("policy/gpus"));
}

TEST(Workloads, AreSelectedByAnAcceleratorAlone) {
  const Json web = With(SetOfPods("Deployment", 9, 0), "/metadata/labels", "{kueue.x-k8s.io/queue-name: q}");
  const Verdict verdict =
      WebhookWith("{match: {kinds: [Deployment]}, limits: {replicas: 1}, defaults: {env: {A: b}}}").Create(web);
  EXPECT_THAT(Summary(verdict), IsEmpty());
  EXPECT_TRUE(verdict.patch.empty());
}

TEST(Workloads, MeetOnlyLimitsOnSizeUnlessThePolicyNamesTheirKind) {
  const std::string demands = R"(
requiredLabels: [team]
allowedRegistries: [other.example.com]
limits: {runTime: 1h, gpus: 8}
action: MarkFailed
onInvalid: Deny
rules: {launch/shared-memory: error}
defaults: {env: {A: b}, queue: q, activeDeadlineSeconds: 60}
custom: [{name: never, expression: "job.gpus == 0", message: m, fix: f}]
)";
  const Json broken = With(BareGpuPod(2), "/spec/containers/0/volumeMounts", "[{name: absent, mountPath: /a}]");
  const Verdict unnamed = WebhookWith(demands).Create(broken);
  EXPECT_THAT(RefusalsOf(unnamed), IsEmpty());
  EXPECT_TRUE(unnamed.patch.empty());
  EXPECT_THAT(RefusalsOf(WebhookWith(demands).Create(BareGpuPod(9))), ElementsAre("policy/gpus"));
  EXPECT_THAT(RefusalsOf(Gate(demands).Create(broken)), ElementsAre("pod/volume-mounts"));

  const Verdict named = WebhookWith(demands + "match: {kinds: [Pod]}").Create(broken);
  EXPECT_THAT(RefusalsOf(named),
              testing::IsSupersetOf({"pod/volume-mounts", "launch/shared-memory", "policy/label", "custom/never"}));
  EXPECT_FALSE(named.patch.empty());
}

TEST(Workloads, AChildIsKnownByItsWriter) {
  Gate gate = WebhookWith("limits: {gpus: 2}");
  for (const char* account :
       {"kube-system:replicaset-controller", "kube-system:job-controller", "kubeflow:training-operator"}) {
    gate.user.name = fmt::format("system:serviceaccount:{}", account);
    EXPECT_THAT(Summary(gate.Create(BareGpuPod(8))), IsEmpty()) << account;
    EXPECT_THAT(RefusalsOf(gate.Create(SetOfPods("Deployment", 3, 1))), ElementsAre("policy/gpus")) << account;
  }
}

TEST(Workloads, OnlyARealOwnerWithRoomAnswersForAPod) {
  const auto refusals = [](const Json& stored, const Json& pod) {
    Gate gate =
        WebhookWith("{match: {kinds: [Pod]}, limits: {gpus: 2, podResources: {cpu: 8}}, defaults: {env: {A: b}}}");
    gate.context.Add("jobs.batch", stored);
    const Verdict verdict = gate.Create(pod);
    EXPECT_TRUE(verdict.patch.empty() || verdict.decision == Decision::kDeny);
    return RefusalsOf(verdict);
  };
  const Json job = OwningJob(8);
  const Json pod = ChildOfWorkload(BareGpuPod(8), job);
  const Strings capped = {"policy/gpus"};
  EXPECT_THAT(refusals(job, pod), IsEmpty());
  EXPECT_EQ(refusals(job, ChildOfWorkload(BareGpuPod(9), job)), capped);
  EXPECT_EQ(refusals(With(job, "/metadata/uid", "other"), pod), capped);
  EXPECT_EQ(refusals(With(job, "/metadata/name", "other"), pod), capped);
  EXPECT_EQ(refusals(With(job, "/spec/parallelism", "0"), pod), capped);
  EXPECT_EQ(refusals(With(job, "/status", "{conditions: [{type: Complete, status: 'True'}]}"), pod), capped);
  EXPECT_EQ(refusals(Gate("{limits: {gpus: 2}, action: MarkFailed}").Stored(job), pod), capped);
  // What the cluster adds to a pod costs it only the limit on that.
  EXPECT_THAT(refusals(job, With(pod, "/spec/containers/0/resources/limits/memory", "33Gi")), IsEmpty());
  EXPECT_THAT(refusals(job, With(pod, "/spec/containers/0/resources/limits/cpu", "9")),
              ElementsAre("policy/pod-resources"));
}

TEST(Workloads, AnOwnerAnswersForNoMorePodsThanItHas) {
  Gate gate = WebhookWith("limits: {gpus: 2}");
  const Json deployment = SetOfPods("Deployment", 4, 1);
  gate.context.Add("deployments.apps", deployment);
  EXPECT_THAT(RefusalsOf(gate.Create(ChildOfWorkload(SetOfPods("ReplicaSet", 4, 1), deployment))), IsEmpty());
  EXPECT_THAT(RefusalsOf(gate.Create(ChildOfWorkload(SetOfPods("ReplicaSet", 5, 1), deployment))),
              ElementsAre("policy/gpus"));

  const Json ring = ChildOfWorkload(BareGpuPod(8), BareGpuPod(8));
  gate.context.Add("pods", ring);
  EXPECT_THAT(RefusalsOf(gate.Create(ring)), ElementsAre("policy/gpus"));
}

// Gives a set's pods a claim in place of their resources.
Json ClaimingSet(std::string_view kind, int replicas, std::string_view reference = "resourceClaimTemplateName") {
  return With(SetOfPods(kind, replicas, 0), "/spec/template/spec/resourceClaims",
              fmt::format("[{{name: g, {}: t}}]", reference));
}

Json DevicesNamedT(std::string_view kind, std::string_view request) {
  const std::string spec = fmt::format("{{devices: {{requests: [{{name: a, exactly: {{{}}}}}]}}}}", request);
  return Yaml(fmt::format("{{apiVersion: resource.k8s.io/v1, kind: {}, metadata: {{name: t}}, spec: {}}}", kind,
                          kind == "ResourceClaim" ? spec : fmt::format("{{spec: {}}}", spec)));
}

TEST(Workloads, AClaimThatAnOwnersPodsShareIsNoRoomForEach) {
  Gate gate = WebhookWith("limits: {gpus: 2}");
  const Json owner = ClaimingSet("Deployment", 100, "resourceClaimName");
  gate.context.Add("resourceclaims.resource.k8s.io",
                   DevicesNamedT("ResourceClaim", "deviceClassName: gpu.nvidia.com, count: 2"));
  gate.context.Add("deployments.apps", owner);
  EXPECT_THAT(RefusalsOf(gate.Create(owner)), IsEmpty());
  EXPECT_THAT(RefusalsOf(gate.Create(ChildOfWorkload(SetOfPods("ReplicaSet", 100, 2), owner))),
              ElementsAre("policy/gpus"));
}

TEST(Workloads, AnOwnerThatIsNotSelectedAnswersForNothing) {
  Gate gate = WebhookWith("limits: {gpus: 2, replicas: 4}");
  const Json web = SetOfPods("Deployment", 100, 0);
  gate.context.Add("deployments.apps", web);
  EXPECT_THAT(RefusalsOf(gate.Create(ChildOfWorkload(ClaimingSet("ReplicaSet", 100), web))),
              ElementsAre("policy/replicas"));
}

TEST(Workloads, WithOnlyNetworkCardsMeetNoLimit) {
  const auto refusals = [](const Json& set, std::string_view device_class) {
    Gate gate = WebhookWith("limits: {replicas: 4}");
    gate.context.Add("resourceclaimtemplates.resource.k8s.io",
                     DevicesNamedT("ResourceClaimTemplate", fmt::format("deviceClassName: {}", device_class)));
    return RefusalsOf(gate.Create(set));
  };
  EXPECT_THAT(refusals(ClaimingSet("Deployment", 9), "dra.net"), IsEmpty());
  EXPECT_THAT(refusals(ClaimingSet("Deployment", 9), "gpu.amd.com"), ElementsAre("policy/replicas"));
  EXPECT_THAT(refusals(ClaimingSet("Deployment", 9), "unknown.example.com"), ElementsAre("policy/replicas"));
  const Json router = With(SetOfPods("Deployment", 9, 0), "/spec/template/spec/containers/0/resources",
                           "{limits: {nvidia.com/hostdev: 1}}");
  EXPECT_THAT(refusals(router, "dra.net"), IsEmpty());
}

TEST(Workloads, ADaemonSetMayWatchEveryDevice) {
  const auto refusals = [](std::string_view kind, bool admin_access) {
    Gate gate = WebhookWith("limits: {gpus: 2}");
    gate.context.Add("resourceclaimtemplates.resource.k8s.io",
                     DevicesNamedT("ResourceClaimTemplate",
                                   fmt::format("deviceClassName: gpu.nvidia.com, allocationMode: All, adminAccess: {}",
                                               admin_access)));
    return RefusalsOf(gate.Create(ClaimingSet(kind, 1)));
  };
  EXPECT_THAT(refusals("DaemonSet", true), IsEmpty());
  EXPECT_THAT(refusals("DaemonSet", false), ElementsAre("policy/gpus"));
  EXPECT_THAT(refusals("Deployment", true), ElementsAre("policy/gpus"));
}

// Answers the lists that the review of a template makes.
class InventoryAsCluster : public Inventory {
 public:
  InventoryAsCluster() : Inventory(Time{}) {}

  bool has_cluster() const override { return true; }
  bool FetchEach(std::string_view resource, std::string_view namespace_name, const Visit& visit) const override {
    for (const auto& stored : List(resource, namespace_name).objects) visit(Tree(stored->Read()).root());
    return true;
  }
};

TEST(Workloads, NoOwnerHidesOneFromALaterTemplate) {
  const auto refusals = [](const std::vector<Json>& objects) {
    InventoryAsCluster cluster;
    for (const Json& object : objects) cluster.Add(object, "default");
    const Gate gate = WebhookWith("limits: {gpus: 2}");
    const Json large = DevicesNamedT("ResourceClaimTemplate", "deviceClassName: gpu.nvidia.com, count: 8");
    return RefusalsOf(ReviewClaim(MakeDocument(large), "default", gate.user, gate.settings(), cluster));
  };
  const Json set = ClaimingSet("Deployment", 1);
  const Json other = ClaimingSet("StatefulSet", 1);
  Json job = With(OwningJob(0), "/status", "{conditions: [{type: Failed, status: 'True'}]}");
  job["spec"]["template"]["spec"]["resourceClaims"] = set["spec"]["template"]["spec"]["resourceClaims"];
  EXPECT_THAT(refusals({job}), IsEmpty());
  EXPECT_THAT(refusals({job, ChildOfWorkload(set, job)}), ElementsAre("policy/gpus"));
  EXPECT_THAT(refusals({ChildOfWorkload(set, set)}), ElementsAre("policy/gpus"));
  EXPECT_THAT(refusals({ChildOfWorkload(set, other), ChildOfWorkload(other, set)}), ElementsAre("policy/gpus"));
}

TEST(Workloads, AScaleIsRefusedOnlyForWhatIsKnownToHaveAccelerators) {
  const auto scale = [](const Json* stored, int replicas) {
    Gate gate = WebhookWith("limits: {gpus: 2, replicas: 4}");
    if (stored != nullptr) gate.context.Add("deployments.apps", *stored);
    const Json before =
        Yaml("{apiVersion: apps/v1, kind: Deployment, metadata: {name: deployment}, spec: {replicas: 1}}");
    const Json now = With(before, "/spec/replicas", std::to_string(replicas));
    Request request = gate.RequestFor(now, &before);
    request.subresource = "scale";
    return RefusalsOf(Validate(request, gate.settings(), gate.context));
  };
  const Json server = SetOfPods("Deployment", 1, 1);
  const Json web = SetOfPods("Deployment", 1, 0);
  EXPECT_THAT(scale(&server, 2), IsEmpty());
  EXPECT_THAT(scale(&server, 3), ElementsAre("policy/gpus"));
  EXPECT_THAT(scale(&web, 50), IsEmpty());
  EXPECT_THAT(scale(nullptr, 50), IsEmpty());
}

TEST(Workloads, HaveTheRulesThatTheApiServerHasForThem) {
  const auto lint = [](const Json& object) { return Summary(Gate().Create(object)); };
  const Json set = With(SetOfPods("StatefulSet", 2, 1), "/spec/template/spec/containers/0/volumeMounts",
                        "[{name: data, mountPath: /d}]");
  EXPECT_THAT(lint(With(set, "/spec/volumeClaimTemplates", "[{metadata: {name: data}}]")), IsEmpty());
  EXPECT_THAT(lint(set), ElementsAre(testing::StartsWith("error pod/volume-mounts")));
  EXPECT_THAT(lint(Example("deployment", "spec: {replica: 3}")), ElementsAre(testing::StartsWith("error schema/")));
  EXPECT_THAT(lint(Example("deployment", "spec: {selector: null}")),
              ElementsAre("warning workload/selector spec.selector"));
  const Json debugged = With(BareGpuPod(1), "/spec/ephemeralContainers", "[{name: debug, image: 'r.io/a:1'}]");
  EXPECT_THAT(lint(debugged), IsEmpty());
  EXPECT_THAT(lint(With(debugged, "/metadata/uid", "null")), ElementsAre("error pod/spec spec.ephemeralContainers"));
}

TEST(Workloads, StatusListsEachOnceAndHidesNoneBehindASmallerOwner) {
  const auto listed = [](const std::vector<Json>& objects) {
    Inventory inventory(Time{});
    for (const Json& object : objects) inventory.Add(object, "default");
    Strings kinds;
    for (const StatusRow& row : StatusRows(inventory, "", {})) kinds.push_back(row.kind);
    return kinds;
  };
  const Json deployment = SetOfPods("Deployment", 2, 1);
  const Json replica_set = ChildOfWorkload(SetOfPods("ReplicaSet", 2, 1), deployment);
  EXPECT_THAT(listed({deployment, replica_set, ChildOfWorkload(BareGpuPod(1), replica_set)}),
              ElementsAre("Deployment"));
  EXPECT_THAT(listed({deployment, ChildOfWorkload(SetOfPods("ReplicaSet", 0, 8), deployment)}),
              ElementsAre("Deployment"));
  EXPECT_THAT(listed({deployment, ChildOfWorkload(BareGpuPod(8), deployment)}), ElementsAre("Deployment", "Pod"));
  EXPECT_THAT(listed({ChildOfWorkload(deployment, deployment)}), ElementsAre("Deployment"));
  EXPECT_THAT(listed({SetOfPods("Deployment", 2, 0), BareGpuPod(0)}), IsEmpty());

  const Json lws = Example("leaderworkerset", "metadata: {uid: uid-of-lws}");
  const Json leaders = With(ChildOfWorkload(SetOfPods("StatefulSet", 1, 0), lws), "/metadata/name", "leaders");
  const Json leader = ChildOfWorkload(BareGpuPod(0), leaders);
  const Json workers = With(ChildOfWorkload(SetOfPods("StatefulSet", 1, 1), leader), "/metadata/uid", "uid-of-workers");
  EXPECT_THAT(listed({lws, leaders, leader, workers}), ElementsAre("LeaderWorkerSet"));
}

TEST(Workloads, TheServerKeepsOnlyThoseThatHoldAcceleratorsAndLooksAfterNone) {
  Cache cache([](const JobKey& key, bool /*marked*/) { ADD_FAILURE() << key.name; });
  for (const ServedKind& served : ReadableKinds(BuiltInCatalog())) {
    if (!served.is_workload()) continue;
    EXPECT_EQ(served.type.field_selector, served.type.kind == "Pod" ? "spec.nodeName=" : "");
    cache.Open(served);
  }
  const auto kept = [&cache](const std::string& resource, const Json& object) {
    cache.Put(resource, With(object, "/metadata/namespace", "default"));
    return cache.store().SizeOf(resource).objects;
  };
  EXPECT_EQ(kept("deployments.apps", SetOfPods("Deployment", 2, 1)), 1);
  EXPECT_EQ(kept("deployments.apps", SetOfPods("Deployment", 2, 0)), 0);
  EXPECT_EQ(kept("replicasets.apps", SetOfPods("ReplicaSet", 0, 1)), 0);
  EXPECT_EQ(kept("pods", BareGpuPod(0)), 0);
  EXPECT_EQ(kept("pods", BareGpuPod(1)), 1);
  EXPECT_THAT(cache.Unfinished(Time::max()), IsEmpty());
}

TEST(Workloads, AJobKindTakesThePlaceOfTheBuiltInKindOnce) {
  const std::string declaration = R"(---
apiVersion: jobgate.dev/v1alpha1
kind: JobKind
metadata: {name: deployment}
spec: {group: apps, versions: [v1], kind: Deployment, resource: deployments, roles: [{template: spec.template}]}
)";
  const PolicySet policies = ParsePolicies({{"k.yaml", declaration}}, BuiltInCatalog().vocabulary());
  const Catalog catalog(BuiltInCatalog(), policies);
  const KindInfo& info = catalog.Find("apps/v1", "Deployment")->info();
  EXPECT_TRUE(info.is_training);
  EXPECT_EQ(info.name(), "Deployment");
  EXPECT_NE(info.FindChild("apps", "ReplicaSet"), nullptr);
  EXPECT_THROW(ParsePolicies({{"k.yaml", declaration + declaration}}, BuiltInCatalog().vocabulary()), Failure);
}

}  // namespace
}  // namespace jobgate::test
