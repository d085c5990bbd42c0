#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "controller/cache/cache.h"
#include "kube/claims.h"
#include "policy/load.h"
#include "validate/cluster/clusters.h"

namespace jobgate::test {
namespace {

Lookup TwoGpuTemplate() {
  return {MakeDocument(
      Yaml("spec: {spec: {devices: {requests: [{exactly: {deviceClassName: gpu.nvidia.com, count: 2}}]}}}"))};
}

// The server's view: its cache, and an API server that has `live`, or does not answer if that is null.
class CachedCluster : public Context {
 public:
  void Watch(const Kind& kind, const Json& job) {
    cache_.Open({.kind = &kind, .type = {kind.info().type()}, .scale_path = kind.info().scale_path});
    cache_.Put(kind.info().resource(), job);
  }

  Lookup Find(const ObjectKey& key) const override {
    return key.resource == kClaimTemplates ? TwoGpuTemplate() : cache_.store().Find(key);
  }
  Lookup Fetch(const ObjectKey& /*key*/) const override {
    ++fetches;
    return {.object = live.is_null() ? nullptr : MakeDocument(live)};
  }
  bool has_cluster() const override { return true; }
  Time Now() const override { return {}; }

  Json live;
  mutable int fetches = 0;

 private:
  Cache cache_{[](const JobKey&, bool) {}};
};

Json Versioned(Json job, const char* version = "1") {
  job["metadata"].update({{"namespace", "default"}, {"resourceVersion", version}});
  return job;
}

Verdict ScaleIn(const Context& cluster, const Gate& gate, const Json& job, int64_t from, int64_t to) {
  const Json before = {{"metadata", job["metadata"]}, {"spec", {{"replicas", from}}}};
  Json after = before;
  after["spec"]["replicas"] = to;
  Request request = gate.RequestFor(job, &before);
  request.object = &Cells(after);
  request.subresource = "scale";
  return Validate(request, gate.settings(), cluster);
}

Strings Described(const Verdict& verdict) {
  Strings lines = {std::string(DecisionName(verdict.decision))};
  for (const Finding& finding : verdict.findings) lines.push_back(Describe(finding));
  return lines;
}

TEST(ScaleOfACachedJob, GetsTheVerdictOfAnUpdateOfTheWholeOne) {
  Gate gate(R"({limits: {replicas: 12, resources: {nvidia.com/gpu: 16, resourceClaims: 6, cpu: 40}},
      custom: [{name: ticket, target: object, message: large jobs need a ticket, fix: add one, schema: {anyOf: [
        {properties: {metadata: {required: [annotations], properties: {annotations: {required: [ticket]}}}}},
        {properties: {spec: {properties: {jaxReplicaSpecs: {properties: {Worker: {properties: {replicas: {maximum: 5}}}}}}}}}]}}]})");
  gate.from_file = false;
  const std::string worker = "/spec/jaxReplicaSpecs/Worker";
  const std::string pod = worker + "/template/spec";
  const std::pair<std::string, std::string> traits[] = {
      {pod + "/containers/0/resources/limits/nvidia.com~1gpu", "'" + std::string(600, '0') + "4'"},
      {pod + "/resourceClaims", "[{name: g, resourceClaimTemplateName: h100}]"},
      {pod + "/initContainers",
       "[{name: s, image: 'r.io/s:1', restartPolicy: Always, resources: {requests: {cpu: 7}}}]"},
      {pod + "/containers/0/env", "[{name: BULK, value: " + std::string(20'000, 'x') + "}]"},
      {pod + "/volumes", "[{name: v, emptyDir: {}}]"},
      {"/metadata/annotations/ticket", std::string(300, 't')},
  };
  std::mt19937 random(3);
  std::map<std::pair<Decision, int>, int> outcomes;
  for (int round = 0; round < 100; ++round) {
    const auto from = static_cast<int>(1 + random() % 6);
    const auto to = static_cast<int>(from + 1 + random() % 8);
    Json job = Versioned(Workers(from, 1));
    for (const auto& [pointer, value] : traits) job = random() % 3 == 0 ? With(job, pointer, value) : job;
    const Json grown = With(job, worker + "/replicas", std::to_string(to));
    const Request update = gate.RequestFor(grown, &job);
    const Verdict whole = Validate(update, gate.settings(), CachedCluster());

    CachedCluster cluster;
    cluster.Watch(*update.kind, cluster.live = job);
    ASSERT_EQ(Described(ScaleIn(cluster, gate, job, from, to)), Described(whole)) << "round " << round;
    ++outcomes[{whole.decision, cluster.fetches}];
  }
  EXPECT_EQ(outcomes.size(), 4) << "allowed and refused, each with no live read and with one";
}

TEST(ScaleOfACachedJob, DoesNotTrustACacheThatLags) {
  const Gate gate("limits: {resources: {nvidia.com/gpu: 8}}");
  const Json cached = Versioned(Workers(1, 1));
  CachedCluster cluster;
  cluster.Watch(*gate.RequestFor(cached).kind, cached);
  cluster.live = Versioned(Workers(1, 8), "2");
  EXPECT_THAT(Summary(ScaleIn(cluster, gate, cluster.live, 1, 8)),
              testing::Contains("error policy/resources spec.replicas"));
}

TEST(ScaleOfAJobThatCannotBeRead, IsNotTakenForThatOfAnUnselectedOne) {
  const auto scale = [](const Context& context, const char* spec, int64_t replicas) {
    const PolicySet policies = ParsePolicies(
        {{"kind.yaml", R"({apiVersion: jobgate.dev/v1alpha1, kind: JobKind, metadata: {name: d}, spec: {group: apps,
             versions: [v1], kind: Deployment, resource: deployments, select: Accelerators, scale: spec.replicas,
             roles: [{replicas: spec.replicas, template: spec.template}]}})"},
         {"policy.yaml",
          fmt::format("{{apiVersion: jobgate.dev/v1alpha1, kind: Policy, metadata: {{name: p}}, spec: {}}}", spec)}},
        BuiltInCatalog().vocabulary());
    const Catalog catalog(BuiltInCatalog(), policies);
    const Json before = Yaml("{metadata: {name: a}, spec: {replicas: 2}}");
    const Json after = With(before, "/spec/replicas", std::to_string(replicas));
    Request request{.kind = catalog.Find("apps/v1", "Deployment"), .object = &Cells(after)};
    request.old_object = &Cells(before);
    request.operation = Operation::kUpdate;
    request.subresource = "scale";
    return Described(Validate(request, {.policies = &policies, .catalog = &catalog}, context));
  };
  const char* limit = "{limits: {resources: {nvidia.com/gpu: 8}}}";
  const auto is_allowed = testing::ElementsAre("allow");
  EXPECT_THAT(scale(CachedCluster(), limit, 400),
              testing::ElementsAre("deny", testing::HasSubstr("try again [gate/scale]")));
  EXPECT_THAT(scale(CachedCluster(), limit, 1), is_allowed);
  EXPECT_THAT(scale(CachedCluster(), "{requiredLabels: [a]}", 400), is_allowed);
  EXPECT_THAT(scale(EmptyContext(), limit, 400), is_allowed);
}

TEST(ScaleOfAJobThatCannotBeRead, IsRefusedOnlyForGrowthUnderALimit) {
  const Json job = Versioned(Workers(2, 1));
  const CachedCluster cluster;
  const char* limit = "limits: {resources: {nvidia.com/gpu: 8}}";
  EXPECT_THAT(Described(ScaleIn(cluster, Gate(limit), job, 2, 3)),
              testing::ElementsAre("deny", testing::HasSubstr("try again [gate/scale]")));
  EXPECT_EQ(ScaleIn(cluster, Gate(limit), job, 2, 1).decision, Decision::kAllow);
  EXPECT_EQ(ScaleIn(cluster, Gate("requiredLabels: [a]"), job, 2, 3).decision, Decision::kAllow);
  EXPECT_EQ(ScaleIn(cluster, Gate(fmt::format("{{action: Warn, {}}}", limit)), job, 2, 3).decision, Decision::kAllow);
  EXPECT_EQ(ScaleIn(EmptyContext(), Gate(limit), job, 2, 3).decision, Decision::kAllow);
}

TEST(ScaleOfAVolcanoJob, IsJudgedByItsTaskAndNotByACountThatItsOwnerWrote) {
  const Gate gate("limits: {resources: {nvidia.com/gpu: 8}}");
  const Json job = Versioned(Yaml(
      fmt::format("{{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: {{name: j}}, spec: {{minAvailable: 2, "
                  "scale: {{replicas: 1000, applied: 1000}}, tasks: [{{name: worker, replicas: 2, template: {}}}]}}}}",
                  TemplateYaml("c", 1))));
  CachedCluster cluster;
  EXPECT_EQ(ScaleIn(cluster, gate, job, 1000, 90).decision, Decision::kDeny) << "while it cannot be read";
  cluster.Watch(*gate.RequestFor(job).kind, job);
  EXPECT_THAT(Summary(ScaleIn(cluster, gate, job, 1000, 90)),
              testing::Contains("error policy/resources spec.replicas"));
  EXPECT_EQ(ScaleIn(cluster, gate, job, 1000, 8).decision, Decision::kAllow);
}

}  // namespace
}  // namespace jobgate::test
