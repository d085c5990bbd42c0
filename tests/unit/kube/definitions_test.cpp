// What Kubernetes itself defines: devices, selectors, shared memory and a pod's size.

#include <gtest/gtest.h>

#include "kube/devices.h"
#include "kube/pod.h"
#include "kube/selectors.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

TEST(LabelSelector, IsUnknownOnlyIfNoKnownLabelFails) {
  const auto selects = [](std::string_view text) {
    const Json selector = Yaml(text);
    return MaySelect(Tree(selector).root(), [](std::string_view key) {
      return key == "tier" ? LabelValue{"gpu"} : LabelValue{.known = key != "hidden"};
    });
  };
  EXPECT_EQ(selects("{matchLabels: {tier: gpu}, matchExpressions: [{key: absent, operator: DoesNotExist}]}"), true);
  EXPECT_EQ(selects("{matchLabels: {tier: gpu, hidden: a}}"), std::nullopt);
  EXPECT_EQ(selects("{matchExpressions: [{key: hidden, operator: NotIn, values: [a]}]}"), std::nullopt);
  EXPECT_EQ(selects("{matchLabels: {hidden: a}, matchExpressions: [{key: tier, operator: In, values: [cpu]}]}"), false);
}

TEST(PodRequests, FollowsItsOptions) {
  const Json spec = Yaml(R"(
initContainers:
  - {restartPolicy: Always, resources: {requests: {cpu: 1}}}
  - {resources: {requests: {cpu: 4}}}
containers: [{resources: {limits: {cpu: 2}}}, {}]
overhead: {cpu: 100m})");
  const Tree tree(spec);
  const auto cpus = [&](const PodOptions& options) { return PodRequests(PodSpec(tree.root()), options)["cpu"].str(); };
  ContainerDefaults defaults;
  defaults.requests.Set("cpu", Quantity(8));
  const PodContainer added{.runs_throughout = false, .requests = defaults.requests};
  const ResourceList no_overhead;
  EXPECT_EQ(cpus({}), "5100m");
  EXPECT_EQ(cpus({.overhead = &no_overhead}), "5");
  EXPECT_EQ(cpus({.added = {&added, 1}}), "9100m");
  EXPECT_EQ(cpus({.defaults = &defaults}), "11100m");
  EXPECT_EQ(cpus({.defaults = &defaults, .defaults_before_limits = true}), "17100m");
}

TEST(PodRequests, LosesNoResourceAmongMany) {
  Json job = Example("jaxjob");
  Json& limits = job["spec"]["jaxReplicaSpecs"]["Worker"]["template"]["spec"]["containers"][0]["resources"]["limits"];
  for (int i = 0; i < 100; ++i) limits[fmt::format("a.b/r{}", i)] = 0;
  limits["nvidia.com/gpu"] = 1;
  EXPECT_EQ(Gate("limits: {podResources: {nvidia.com/gpu: 1}}").Create(job).decision, Decision::kAllow);
  EXPECT_EQ(Gate("limits: {podResources: {nvidia.com/gpu: 0}}").Create(job).decision, Decision::kDeny);
}

TEST(SharedMemory, IsTheSameForTheLaunchRuleAndAnExpression) {
  const Gate gate("custom: [{name: shm, target: role, expression: role.sharedMemory, fix: f, message: none}]");
  for (const auto& [path, has] :
       std::map<std::string, bool>{{"/dev/shm", true}, {"/dev/shm/", true}, {"/dev", false}}) {
    const Verdict verdict = gate.Create(With(
        Example("jaxjob"), "/spec/jaxReplicaSpecs/Worker/template/spec",
        fmt::format("{{volumes: [{{name: v, emptyDir: {{}}}}], containers: [{{name: jax, image: 'r.io/a:1', "
                    "resources: {{limits: {{nvidia.com/gpu: 8}}}}, volumeMounts: [{{name: v, mountPath: {}}}]}}]}}",
                    path)));
    EXPECT_EQ(verdict.decision, has ? Decision::kAllow : Decision::kDeny) << path;
    EXPECT_EQ(std::ranges::count(verdict.findings, "launch/shared-memory", &Finding::rule), has ? 0 : 1) << path;
  }
}

}  // namespace
}  // namespace jobgate::test
