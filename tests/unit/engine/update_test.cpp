#include <gmock/gmock.h>

#include "engine/catalog.h"
#include "engine/mark.h"
#include "engine/scope.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

const std::string kWorker = "/spec/jaxReplicaSpecs/Worker";
const std::string kMounts = kWorker + "/template/spec/containers/0/volumeMounts";

TEST(Update, RefusesOnlyNewOrWorsenedErrors) {
  const Gate gate("{limits: {replicas: 4}, requiredLabels: [absent]}");
  const Json stored =
      With(With(Example("jaxjob"), kWorker + "/replicas", "8"), kMounts, "[{name: gone, mountPath: /a}]");
  const struct {
    std::string pointer;
    const char* value;
    Decision decision;
  } cases[] = {
      {"/metadata/finalizers", "[]", Decision::kAllow},
      {"/spec/runPolicy/suspend", "true", Decision::kAllow},
      {"/metadata/labels/note", "x", Decision::kAllow},
      {kWorker + "/replicas", "6", Decision::kAllow},
      {kWorker + "/replicas", "9", Decision::kDeny},
      {kMounts, "[{name: other, mountPath: /a}]", Decision::kDeny},
      {kMounts, "[{name: gone, mountPath: /a}, {name: gone, mountPath: /b}]", Decision::kDeny},
      {kWorker + "/restartPolicy", "Sometimes", Decision::kDeny},
  };
  for (const auto& c : cases)
    EXPECT_EQ(gate.Update(With(stored, c.pointer, c.value), stored).decision, c.decision) << c.pointer;

  Json moved = stored;
  Json& containers = moved[Json::json_pointer(kWorker + "/template/spec/containers")];
  containers.insert(containers.begin(), Yaml("{name: helper, image: 'a:1'}"));
  EXPECT_EQ(gate.Update(moved, stored).decision, Decision::kAllow);
}

TEST(Mark, HoldsAJobThatNoUpdateReleases) {
  const Gate gate("onInvalid: MarkFailed");
  const Json valid = Example("jaxjob", "metadata: {labels: {kueue.x-k8s.io/queue-name: gpus}}");
  const Json broken = With(valid, kWorker + "/replicas", "0");
  const Json stored = gate.Stored(broken);
  EXPECT_EQ(stored["spec"]["runPolicy"]["suspend"], true);
  EXPECT_FALSE(stored["metadata"]["labels"].contains(kKueueQueueLabel));
  EXPECT_EQ(gate.Stored(stored), stored);
  EXPECT_EQ(gate.Stored(broken, &stored), stored);
  EXPECT_EQ(gate.Update(broken, stored).decision, Decision::kAllow);
  EXPECT_EQ(Summary(gate.Update(valid, stored)),
            Strings{"error gate/marked-failed spec.jaxReplicaSpecs.Worker.replicas"});

  // With the mutator out of the way, the validator stands alone.
  const auto validate = [&](const Json& object, const Json* before) {
    return Validate(gate.RequestFor(object, before), gate.settings(), gate.context).decision;
  };
  const Json released = With(stored, "/spec/runPolicy/suspend", "false");
  const Json queued = With(stored, "/metadata/labels/kueue.x-k8s.io~1queue-name", "gpus");
  EXPECT_EQ(validate(stored, nullptr), Decision::kMarkFailed);
  for (const Json& forged : {broken, released, queued}) {
    EXPECT_EQ(validate(forged, nullptr), Decision::kDeny);
    EXPECT_EQ(validate(forged, &stored), Decision::kDeny);
  }

  // A corrected copy of the failed job, created anew, runs.
  const Json copy = gate.Stored(With(stored, kWorker + "/replicas", "2"));
  EXPECT_EQ(copy["spec"]["runPolicy"]["suspend"], false);
  EXPECT_EQ(copy["metadata"]["labels"], valid["metadata"]["labels"]);
}

TEST(Mark, IsARefusalWhereItCouldNotHold) {
  const Gate gate("onInvalid: MarkFailed");
  EXPECT_EQ(gate.Create(With(Example("tfjob"), "/spec/tfReplicaSpecs/Worker/replicas", "-1")).decision,
            Decision::kDeny);
  EXPECT_EQ(gate.Create(With(Example("tfjob-2017"), "/spec/tfImage", "1")).decision, Decision::kDeny);

  Settings offline = gate.settings();
  offline.can_write_status = false;
  const Json jax = With(Example("jaxjob"), kWorker + "/replicas", "0");
  const Json old_kind = With(Example("tfjob-2017"), "/spec/tensorboard", "{}");
  EXPECT_EQ(Review(gate.RequestFor(jax), offline, gate.context).decision, Decision::kDeny);
  EXPECT_EQ(Review(gate.RequestFor(old_kind), offline, gate.context).decision, Decision::kMarkFailed);
  EXPECT_EQ(gate.Stored(old_kind)["status"]["state"], "Failed");
}

TEST(Scale, ObeysLimitsButMayAlwaysShrink) {
  Gate gate("limits: {replicas: 4}");
  const Json parent = With(Example("jaxjob"), kWorker + "/replicas", "2");
  const auto scale = [&](int from, int to) {
    const Json before = {{"metadata", parent["metadata"]}, {"spec", {{"replicas", from}}}};
    const Json now = With(before, "/spec/replicas", std::to_string(to));
    Request request = gate.RequestFor(parent, &before);
    request.object = &Cells(now);
    request.subresource = "scale";
    return Summary(Review(request, gate.settings(), gate.context));
  };
  for (const bool cached : {false, true}) {
    if (cached) gate.context.Add("jaxjobs.kubeflow.org", parent);
    EXPECT_EQ(scale(2, 4), Strings{});
    EXPECT_EQ(scale(2, 5), Strings{"error policy/replicas spec.replicas"});
    EXPECT_EQ(scale(9, 8), Strings{});
  }
}

TEST(TrainersJobSet, IsKnownByItsAuthorAndKeepsItsParentsExceptions) {
  Gate gate(R"({requiredLabels: [absent], limits: {replicas: 1}, defaults: {labels: {a: b}},
                exceptions: [{users: [alice], rules: [policy/replicas, policy/label], reason: r, until: 2027-01-01}]})");
  const Json jobset = Example("jobset", R"(metadata: {ownerReferences: [
      {apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, name: fit, uid: u1}]})");
  const Json parent = Example("trainjob", "metadata: {name: fit, uid: u1}");
  const auto rules_for = [&](const std::string& user) {
    gate.user = {user};
    Strings rules;
    for (const Finding& finding : gate.Create(jobset).findings) rules.push_back(finding.rule);
    return rules;
  };
  const std::string trainer =
      std::string(BuiltInCatalog().Find("trainer.kubeflow.org/v1alpha1", "TrainJob")->info().controller.users[0]);
  EXPECT_EQ(rules_for("bob"), (Strings{"policy/replicas", "policy/label"}));
  gate.context.Add("trainjobs.trainer.kubeflow.org", gate.Stored(parent));
  EXPECT_EQ(rules_for(trainer), Strings{"policy/replicas"});
  EXPECT_TRUE(gate.Create(jobset).patch.empty());

  gate.user = {"alice"};
  const Json excepted = gate.Stored(parent);
  gate.context.Add("trainjobs.trainer.kubeflow.org", excepted);
  EXPECT_EQ(rules_for(trainer), Strings{});

  gate.user = {"bob"};
  EXPECT_FALSE(gate.Stored(excepted)["metadata"]["annotations"].contains(kExceptionsAnnotation));
  EXPECT_THAT(Summary(Validate(gate.RequestFor(excepted), gate.settings(), gate.context)),
              testing::Contains(testing::HasSubstr("gate/exception")));
}

TEST(Observe, RefusesNothingAndPatchesNothing) {
  const Gate gate("{requiredLabels: [site, absent], defaults: {labels: {site: west}}}");
  Settings settings = gate.settings();
  settings.observe = true;
  const Json job = Example("jaxjob");
  const Verdict verdict = Review(gate.RequestFor(job), settings, gate.context);
  EXPECT_EQ(verdict.decision, Decision::kAllow);
  EXPECT_TRUE(verdict.patch.empty());
  EXPECT_EQ(Summary(verdict), Strings{"warning policy/label metadata.labels.absent"});
}

}  // namespace
}  // namespace jobgate::test
