#include <gmock/gmock.h>

#include "kube/versions.h"
#include "policy/load.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

const std::string kKueuesLabel = "/metadata/labels/kueue.x-k8s.io~1queue-name";
const std::string kSetWorkers = "/spec/leaderWorkerTemplate/workerTemplate";

Gate GateBesideKueue(std::string_view policy) {
  Gate gate(policy);
  gate.context.Add("localqueues.kueue.x-k8s.io", Yaml("metadata: {name: q}"));
  gate.from_file = false;
  return gate;
}

// As Kueue's mutator leaves a pod template of a set that has its label.
Json GatedSet(const Json& set) {
  return With(set, kSetWorkers + "/metadata", "{annotations: {kueue.x-k8s.io/pod-suspending-parent: a}}");
}

Strings Validated(const Gate& gate, const Json& object, const Json* before = nullptr) {
  return Summary(Validate(gate.RequestFor(object, before), gate.settings(), gate.context));
}

TEST(PlainDefaultQueue, IsKueuesWhereNothingElseQueues) {
  const Json::json_pointer label(kKueuesLabel);
  const Json::json_pointer field("/spec/runPolicy/schedulingPolicy/queue");
  const char* policy = "{allowedQueues: [q], defaults: {queue: q}}";
  Gate gate = GateBesideKueue(policy);
  const Json job = Example("jaxjob");
  const Json stored = gate.Stored(job);
  EXPECT_EQ(stored.value(label, ""), "q");
  EXPECT_FALSE(stored.contains(field));
  EXPECT_EQ(stored.value(Json::json_pointer("/spec/runPolicy/suspend"), false), false);
  EXPECT_THAT(Summary(gate.Create(job)), IsEmpty());
  EXPECT_EQ(gate.Stored(stored), stored);
  EXPECT_EQ(gate.Stored(With(job, "/spec/runPolicy/schedulingPolicy", "{queue: q}")).value(label, ""), "q");
  EXPECT_EQ(gate.Stored(Example("volcano-job", "spec: {queue: null}"))["spec"]["queue"], "q");

  const Json for_volcano = With(job, "/spec/jaxReplicaSpecs/Worker/template/spec/schedulerName", "volcano");
  const Json without_kueue = Gate(policy).Stored(job);
  const Json naming_volcano = gate.Stored(for_volcano);
  gate.context.complete = true;
  for (const Json& other : {without_kueue, naming_volcano, gate.Stored(job)}) {
    EXPECT_EQ(other.value(field, ""), "q");
    EXPECT_FALSE(other.contains(label));
  }
}

class QueueingCluster : public FakeContext {
 public:
  bool has_cluster() const override { return true; }
};

TEST(AllowedQueues, VolcanosFieldIsNoQueueInAClusterWithOnlyKueue) {
  const std::string kueue = "localqueues.kueue.x-k8s.io";
  const std::string volcano = "queues.scheduling.volcano.sh";
  const auto refusals = [&](const Json& job, const Strings& crds, const Json* before = nullptr) {
    QueueingCluster cluster;
    cluster.Add(kueue, Yaml("metadata: {name: q}"));
    for (const std::string& crd : crds) cluster.Add(kCrdResource, {{"metadata", {{"name", crd}, {"namespace", ""}}}});
    Gate gate("allowedQueues: [q]");
    gate.from_file = false;
    Strings lines = Summary(Validate(gate.RequestFor(job, before), gate.settings(), cluster));
    std::erase_if(lines, [](const std::string& line) { return !line.starts_with("error"); });
    return lines;
  };
  const Json job = Example("jaxjob", "spec: {runPolicy: {schedulingPolicy: {queue: q}}}");
  EXPECT_THAT(refusals(job, {kueue}), ElementsAre(StartsWith("error policy/queue metadata.labels")));
  EXPECT_THAT(refusals(With(job, kKueuesLabel, "q"), {kueue}), IsEmpty());
  EXPECT_THAT(refusals(With(job, "/metadata/labels/a", "b"), {kueue}, &job), IsEmpty());
  // Volcano is there though its queues cannot be listed, or no CRD can be read.
  EXPECT_THAT(refusals(job, {kueue, volcano}), IsEmpty());
  EXPECT_THAT(refusals(job, {}), IsEmpty());
}

TEST(DefaultKueueQueue, IsRefusedIfKueuesMutatorHasNotSeenIt) {
  const Json set = Example("leaderworkerset");
  const auto is_refusal = ElementsAre(StartsWith("error gate/skips-queue metadata.labels"));
  for (const char* policy : {"defaults: {queue: q}", "{queueSystem: Kueue, defaults: {queue: q}}",
                             "defaults: {labels: {kueue.x-k8s.io/queue-name: q}}"}) {
    SCOPED_TRACE(policy);
    const Gate gate = GateBesideKueue(policy);
    const Json late = gate.Stored(set);
    const Json gated = GatedSet(late);
    EXPECT_THAT(Validated(gate, late), is_refusal);
    EXPECT_THAT(Validated(gate, gated), IsEmpty());
    EXPECT_THAT(Validated(gate, gate.Stored(With(set, kKueuesLabel, "q"))), IsEmpty());
    // No mutator of Kueue's runs in lint or audit.
    EXPECT_THAT(Summary(gate.Create(set)), IsEmpty());

    // `kubectl replace` drops the label and Kueue's annotation, and only the label comes back.
    EXPECT_THAT(Validated(gate, gate.Stored(set, &gated), &gated), is_refusal);
    EXPECT_THAT(Validated(gate, With(late, "/spec/replicas", "1"), &late), IsEmpty());

    Json no_room = set;
    no_room["metadata"]["annotations"]["filler"] = std::string(size_t{200} << 10, 'a');
    EXPECT_THAT(Validated(gate, gate.Stored(no_room)), is_refusal);
    EXPECT_THAT(Validated(gate, gate.Stored(gate.Stored(no_room))), is_refusal);
    for (const char* own : {"q", "mine"})
      EXPECT_THAT(Validated(gate, gate.Stored(With(no_room, kKueuesLabel, own))), IsEmpty()) << own;

    const Json other_record = With(set, "/metadata/annotations", "{jobgate.dev/defaults: x}");
    EXPECT_THAT(Validated(gate, gate.Stored(other_record, &gated), &gated), is_refusal);
  }
  const Gate no_kueue("defaults: {queue: q}");
  EXPECT_THAT(Validated(no_kueue, no_kueue.Stored(set)), IsEmpty());
}

TEST(DefaultKueueQueue, IsLeftToAnAppWrapperOnlyIfItsControllerWritesTheSet) {
  Gate gate = GateBesideKueue("defaults: {queue: q}");
  const Json set = gate.Stored(
      With(Example("leaderworkerset"), "/metadata/ownerReferences",
           "[{apiVersion: workload.codeflare.dev/v1beta2, kind: AppWrapper, name: a, uid: '1', controller: true}]"));
  EXPECT_THAT(Validated(gate, set), ElementsAre(StartsWith("error gate/skips-queue")));
  EXPECT_THAT(Validated(gate, With(set, "/spec/replicas", "1"), &set), IsEmpty());
  gate.user.name = "system:serviceaccount:appwrapper-system:appwrapper-controller-manager";
  EXPECT_THAT(Validated(gate, set), IsEmpty());
}

TEST(DefaultKueueQueue, HoldsEveryOtherKindThatKueueQueues) {
  const Gate gate = GateBesideKueue("{queueSystem: Kueue, defaults: {queue: q}}");
  for (const std::string& name : kJobExamples) {
    if (name == "leaderworkerset" || name == "volcano-job" || name == "tfjob-2017") continue;
    const Json stored = gate.Stored(Example(name));
    const Tree tree(stored);
    const Workload job = gate.RequestFor(stored).kind->Read(tree.root(), "default", gate.context);
    // Each Job of a CronJob passes Kueue's mutator with the label. A Ray job that Kueue would refuse gets none.
    if (name != "cronjob") {
      EXPECT_EQ(job.suspend.is_true(), job.labels[kKueueQueueLabel].exists()) << name;
    }
    EXPECT_THAT(Validated(gate, stored), testing::Not(testing::Contains(testing::HasSubstr("gate/")))) << name;
  }
}

TEST(DefaultKueueQueue, IsRefusedLikewiseOnADeclaredDeployment) {
  const PolicySet policies =
      ParsePolicies({{"kind.yaml", ProjectFile("examples/policies/declared-kinds/deployment.yaml")},
                     {"policy.yaml",
                      "{apiVersion: jobgate.dev/v1alpha1, kind: Policy, metadata: {name: p}, spec: {queueSystem: "
                      "Kueue, defaults: {queue: q}}}"}},
                    BuiltInCatalog().vocabulary());
  const Catalog catalog(BuiltInCatalog(), policies);
  const Settings settings{.policies = &policies, .catalog = &catalog};
  Json deployment = Yaml("{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}}");
  deployment["spec"]["template"] = Example("leaderworkerset")[Json::json_pointer(kSetWorkers)];
  Request request{.kind = catalog.Find("apps/v1", "Deployment"), .object = &Cells(deployment)};
  request.object = &Cells(deployment.patch(Mutate(request, settings, FakeContext()).patch.ToJson()));
  EXPECT_THAT(Summary(Validate(request, settings, FakeContext())), ElementsAre(StartsWith("error gate/skips-queue")));
}

}  // namespace
}  // namespace jobgate::test
