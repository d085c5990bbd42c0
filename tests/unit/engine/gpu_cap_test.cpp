#include <gmock/gmock.h>

#include "base/text.h"
#include "job/kind/selection.h"
#include "kube/claims.h"
#include "support/judge.h"

// The ways past a cap on GPUs that need no real API server to show.
namespace jobgate::test {
namespace {

// Has one view for its cache, and another for the API server.
class ClusterWithLag : public FakeContext {
 public:
  Lookup Fetch(const ObjectKey& key) const override {
    ++calls;
    return server.Find(key);
  }
  bool FetchEach(std::string_view /*resource*/, std::string_view /*namespace_name*/,
                 const Visit& visit) const override {
    ++calls;
    for (const Json& object : listed) visit(Tree(object).root());
    return may_list;
  }

  FakeContext server;
  std::vector<Json> listed;
  bool may_list = true;
  mutable int calls = 0;
};

Verdict AdmitIn(const Context& cluster, std::string_view policy, const Json& object, const Json* before = nullptr) {
  Gate gate(policy);
  gate.from_file = false;
  Request request = gate.RequestFor(object, before);
  request.can_retry = true;
  return Validate(request, gate.settings(), cluster);
}

Json TemplateOfGpus(int count) {
  return Yaml(fmt::format(
      "{{metadata: {{name: t}}, spec: {{spec: {{devices: {{requests: [{{name: a, exactly: {{deviceClassName: "
      "gpu.nvidia.com, count: {}}}}}]}}}}}}}}",
      count));
}

Json ServerAsking(int replicas, std::string_view limits) {
  const Json set = Example("deployment", fmt::format("{{metadata: {{uid: u}}, spec: {{replicas: {}}}}}", replicas));
  return With(set, "/spec/template/spec/containers/0/resources/limits", fmt::format("{{{}}}", limits));
}

TEST(RemadeTemplate, IsReadFromTheApiServerWhereALimitDependsOnIt) {
  const Json set =
      With(ServerAsking(2, ""), "/spec/template/spec/resourceClaims", "[{name: g, resourceClaimTemplateName: t}]");
  const auto decide = [&](int cached, std::optional<int> current, std::string_view policy, int calls) {
    ClusterWithLag cluster;
    cluster.Add(kClaimTemplates, TemplateOfGpus(cached));
    if (current) cluster.server.Add(kClaimTemplates, TemplateOfGpus(*current));
    const Decision decision = AdmitIn(cluster, policy, set).decision;
    EXPECT_EQ(cluster.calls, calls);
    return decision;
  };
  EXPECT_EQ(decide(1, 8, "limits: {gpus: 2}", 1), Decision::kDeny);
  EXPECT_EQ(decide(8, 1, "limits: {gpus: 2}", 1), Decision::kAllow);
  EXPECT_EQ(decide(8, std::nullopt, "limits: {gpus: 2}", 1), Decision::kDeny);
  EXPECT_EQ(decide(1, 8, "limits: {replicas: 2}", 0), Decision::kAllow);
}

Json ReplicaSetOf(const std::string& name, int replicas, std::string_view limits, std::string_view owner = "u") {
  Json set = ServerAsking(replicas, limits);
  set["metadata"] = Yaml(fmt::format(
      "{{name: {}, ownerReferences: [{{apiVersion: apps/v1, kind: Deployment, name: chat, uid: {}}}]}}", name, owner));
  set["spec"]["template"]["metadata"]["labels"]["pod-template-hash"] = name;
  return set;
}

TEST(PausedDeployment, CountsAsItsControllerWouldShareThePods) {
  const auto grow = [](std::vector<Json> sets, int from, int to, bool may_list = true) {
    ClusterWithLag cluster;
    cluster.listed = std::move(sets);
    cluster.may_list = may_list;
    const Json before = With(ServerAsking(from, "cpu: 1"), "/spec/paused", "true");
    const Verdict verdict =
        AdmitIn(cluster, "limits: {gpus: 4}", With(before, "/spec/replicas", std::to_string(to)), &before);
    return verdict.findings.empty() ? verdict.unchecked : verdict.findings[0].message;
  };
  using testing::HasSubstr;
  const char* two = "nvidia.com/gpu: 2";
  EXPECT_EQ(grow({ReplicaSetOf("a", 1, two)}, 1, 2), "");
  EXPECT_THAT(grow({ReplicaSetOf("a", 1, two)}, 1, 3), HasSubstr("a 3 \u00d7 2 = 6 GPUs"));
  EXPECT_EQ(grow({ReplicaSetOf("a", 4, two)}, 4, 3), "");
  EXPECT_EQ(grow({ReplicaSetOf("a", 1, two, "other")}, 1, 9), "");
  EXPECT_EQ(grow({ReplicaSetOf("a", 0, two), ReplicaSetOf("b", 1, "cpu: 2")}, 1, 9), "");
  EXPECT_EQ(grow({ReplicaSetOf("a", 1, two), ReplicaSetOf("b", 3, "cpu: 1")}, 4, 8), "");
  EXPECT_THAT(grow({ReplicaSetOf("a", 1, two), ReplicaSetOf("b", 3, "cpu: 1")}, 4, 12), HasSubstr("6 GPUs"));
  // With no pods, it takes the set that has its template, or else the newest.
  EXPECT_EQ(grow({ReplicaSetOf("a", 0, "cpu: 1"), ReplicaSetOf("b", 0, two)}, 0, 9), "");
  EXPECT_THAT(grow({ReplicaSetOf("a", 0, "cpu: 2"), ReplicaSetOf("b", 0, two)}, 0, 9), HasSubstr("18 GPUs"));
  EXPECT_THAT(grow({}, 1, 9, /*may_list=*/false), HasSubstr("could not list the ReplicaSets"));
}

TEST(VisibleDevices, OfEachMakerGetAWarning) {
  for (const std::string_view name : kVisibleDevices) {
    const Json set = With(ServerAsking(1, ""), "/spec/template/spec/containers/0/env",
                          fmt::format("[{{name: {}, value: all}}]", name));
    EXPECT_THAT(Summary(AdmitIn(FakeContext(), "limits: {gpus: 2}", set)),
                testing::ElementsAre("warning policy/uncounted-gpus spec.template.spec.containers[0].env[0]"));
  }
  const Json ascend = With(ServerAsking(1, "huawei.com/Ascend910: 1"), "/spec/template/spec/containers/0/env",
                           R"([{name: ASCEND_VISIBLE_DEVICES,
                valueFrom: {fieldRef: {fieldPath: "metadata.annotations['huawei.com/Ascend910']"}}}])");
  EXPECT_EQ(Summary(AdmitIn(FakeContext(), "limits: {gpus: 2}", ascend)), Strings());
}

TEST(UnknownDevice, IsNoneThatOrdinaryPodsHave) {
  for (const char* name : {"example.com/fpga", "xilinx.com/fpga-u250", "acme.io/processor", "acme.io/sonic"})
    EXPECT_TRUE(IsUnknownDevice(name)) << name;
  for (const char* name : {"cpu", "hugepages-2Mi", "kubernetes.io/batch-cpu", "vpc.amazonaws.com/pod-eni", "rdma/hca",
                           "smarter-devices/fuse", "intel.com/sriov_netdevice",
                           "management.workload.openshift.io/cores", "devices.kubevirt.io/vhost-net", "nvidia.com/gpu"})
    EXPECT_FALSE(IsUnknownDevice(name)) << name;
}

}  // namespace
}  // namespace jobgate::test
