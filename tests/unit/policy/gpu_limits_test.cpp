#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/failure.h"
#include "base/text.h"
#include "engine/claim_review.h"
#include "job/totals.h"
#include "validate/cluster/clusters.h"

namespace jobgate::test {
namespace {

std::string GpuTemplate(std::string_view name, std::string_view requests) {
  return fmt::format(
      "---\n{{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {{name: {}}}, spec: {{spec: "
      "{{devices: {{requests: [{}]}}}}}}}}\n",
      name, requests);
}

std::string Exactly(std::string_view device_class, std::string_view more = "") {
  return fmt::format("{{name: a, exactly: {{deviceClassName: {}, {}}}}}", device_class, more);
}

std::string SelectingBy(std::string_view expression) {
  return fmt::format("selectors: [{{cel: {{expression: {}}}}}]", DumpJson(Json(expression)));
}

constexpr std::string_view kUsesTemplate = "resourceClaims: [{name: g, resourceClaimTemplateName: t}]";
constexpr std::string_view kUsesClaim = "resourceClaims: [{name: g, resourceClaimName: c}]";
constexpr std::string_view kSharedClaim =
    "---\n{kind: ResourceClaim, metadata: {name: c}, spec: {devices: {requests: [{name: a, exactly: {deviceClassName: "
    "gpu.nvidia.com, count: 4}}]}}}\n";
constexpr std::string_view kWorkerPod = "/spec/jaxReplicaSpecs/Worker/template";

Json Asking(int replicas, std::string_view limits, std::string_view spec = "") {
  return With(Workers(replicas, 0, spec), fmt::format("{}/spec/containers/0/resources", kWorkerPod),
              fmt::format("{{limits: {{{}}}}}", limits));
}

Json Annotated(int replicas, std::string_view annotations) {
  return With(Asking(replicas, ""), fmt::format("{}/metadata", kWorkerPod),
              fmt::format("{{annotations: {{{}}}}}", annotations));
}

// Returns a line for each finding of a policy.
std::string PolicySays(std::string_view policy, const Json& job, std::string_view cluster = "") {
  Strings lines;
  for (const Finding& finding : ReviewIn(TestCluster(cluster), Gate(policy), job).findings) {
    if (finding.policy.empty()) continue;
    lines.push_back(fmt::format("{} {}: {}", finding.severity == Severity::kError ? "error" : "warning", finding.rule,
                                finding.message));
  }
  return Join(lines, "\n");
}

// Returns the sum that a refusal shows, or else all that is said.
std::string CountedGpus(const Json& job, std::string_view cluster = "", std::string_view more_policy = "") {
  const std::string said = PolicySays(fmt::format("{{limits: {{gpus: 0}}, {}}}", more_policy), job, cluster);
  const size_t start = said.find(" = ");
  return start == std::string::npos ? said : said.substr(start + 3, said.find(" GPU", start) - start - 3);
}

TEST(GpuCount, OfResources) {
  const std::pair<const char*, const char*> cases[] = {
      {"nvidia.com/gpu: 2", "2"},
      {"amd.com/gpu: 1, gpu.intel.com/i915: 1, gpu.intel.com/xe: 1", "3"},
      {"habana.ai/gaudi: 8", "8"},
      {"google.com/tpu: 4", "4"},
      {"aws.amazon.com/neuron: 2", "2"},
      {"aws.amazon.com/neuroncore: 2", "2"},
      {"huawei.com/Ascend910B3: 2, huawei.com/Ascend910B3-memory: 32768, huawei.com/Ascend910B3-core: 50", "2"},
      {"nvidia.com/gpu.shared: 3", "3"},
      {"nvidia.com/A100: 2", "2"},
      {"nvidia.com/mig-3g.20gb: 1", "3/7"},
      {"nvidia.com/mig-1g.5gb: 7", "1"},
      {"nvidia.com/mig-1g.10gb.me: 1, nvidia.com/mig-7g.80gb: 1", "1.143"},
      {"nvidia.com/gpu: 2, nvidia.com/gpumem: 3000, nvidia.com/gpucores: 30", "2"},
      {"nvidia.com/gpu: 3, nvidia.com/gpumem-percentage: 50", "1.5"},
      {"nvidia.com/gpu: 1, nvidia.com/gpumem-percentage: 10, nvidia.com/gpucores: 80", "0.8"},
      {"nvidia.com/gpumem: 3000, nvidia.com/gpucores: 30", "1"},
      {"volcano.sh/vgpu-number: 2, volcano.sh/vgpu-memory: 3000, volcano.sh/vgpu-cores: 50", "2"},
      {"deviceclass.resource.kubernetes.io/gpu.nvidia.com: 3", "3"},
      {"koordinator.sh/gpu: 50", "1"},
      {"koordinator.sh/gpu-core: 100, koordinator.sh/gpu-memory-ratio: 800", "8"},
      {"nvidia.com/gpu: 2, networking.gke.io.networks/vpc-gpu: 1", "2"},
      {"nvidia.com/gpu: 0", ""},
      {"rdma/hca: 1, nvidia.com/hostdev: 4, nvidia.com/mlnxnics: 8, vpc.amazonaws.com/efa: 4", ""},
  };
  for (const auto& [limits, count] : cases) EXPECT_EQ(CountedGpus(Asking(1, limits)), count) << limits;
}

TEST(GpuCount, TakesInitContainersAsTheSchedulerDoes) {
  const auto with_init = [](std::string_view more) {
    return Asking(
        1, "nvidia.com/gpu: 2",
        fmt::format(
            "initContainers: [{{name: i, image: 'r.io/i:1', resources: {{limits: {{nvidia.com/gpu: 3}}}}, {}}}]",
            more));
  };
  EXPECT_EQ(CountedGpus(with_init("")), "3");
  EXPECT_EQ(CountedGpus(with_init("restartPolicy: Always")), "5");
  EXPECT_EQ(
      CountedGpus(
          Asking(2, ""),
          "{kind: LimitRange, metadata: {name: r}, spec: {limits: [{type: Container, default: {amd.com/gpu: 2}}]}}"),
      "4");
}

TEST(GpuCount, OfFractionsIsExact) {
  EXPECT_EQ(CountedGpus(Annotated(3, "gpu-fraction: '0.5'")), "1.5");
  EXPECT_EQ(CountedGpus(Annotated(1, "gpu-fraction: '0.25', gpu-fraction-num-devices: '8'")), "2");
  EXPECT_EQ(CountedGpus(Annotated(2, "gpu-memory: '2000', gpu-fraction-num-devices: '2'")), "4");
  EXPECT_EQ(CountedGpus(Annotated(2, "gpu-fraction: '0x1p-1'")), "2");
  for (const char* policy : {"limits: {gpus: 2}", "limits: {gpus: 2, podGpus: 0.5}"}) {
    EXPECT_EQ(PolicySays(policy, Annotated(20, "gpu-fraction: '0.1'")), "");
    EXPECT_NE(PolicySays(policy, Annotated(21, "gpu-fraction: '0.1'")), "");
    EXPECT_EQ(PolicySays(policy, Asking(14, "nvidia.com/mig-1g.5gb: 1")), "");
  }
  EXPECT_EQ(PolicySays("limits: {gpus: 2}", Asking(15, "nvidia.com/mig-1g.5gb: 1")),
            "error policy/gpus: Worker 15 \u00d7 1/7 = 2.143 GPUs, above the 2 of policy test; nvidia.com/mig-1g.5gb "
            "counts as 1/7");
}

TEST(GpuCount, OfClaims) {
  const std::string profile = "device.attributes['gpu.nvidia.com'].profile == '1g.5gb'";
  const std::pair<std::string, const char*> cases[] = {
      {Exactly("gpu.nvidia.com"), "7"},
      {Exactly("gpu.amd.com", "count: 2") + ", " + Exactly("tpu.google.com", "count: 4"), "42"},
      {"{name: a, deviceClassName: gpu.nvidia.com, count: 2}", "14"},
      {"{name: a, firstAvailable: [{name: x, deviceClassName: gpu.nvidia.com}, {name: y, deviceClassName: gpu.amd.com, "
       "count: 3}]}",
       "21"},
      {Exactly("gpu.nvidia.com", "allocationMode: All"), "224"},
      {Exactly("gpu.nvidia.com", "adminAccess: true"), "7"},
      {Exactly("mig.nvidia.com"), "7"},
      {Exactly("mig.nvidia.com", SelectingBy("device.driver != 'a || b' && " + profile)), "1"},
      // None of these makes the profile certain.
      {Exactly("mig.nvidia.com", SelectingBy(profile + " || true")), "7"},
      {Exactly("mig.nvidia.com", SelectingBy("(true && " + profile + " && true) == false")), "7"},
      {Exactly("mig.nvidia.com", SelectingBy("true ? true : true && " + profile)), "7"},
      {Exactly("mig.nvidia.com", SelectingBy("true // && " + profile)), "7"},
      {Exactly("mig.nvidia.com", SelectingBy("\"a && " + profile + " && b\" != ''")), "7"},
      {Exactly("compute-domain-default-channel.nvidia.com") + ", " + Exactly("dra.net", "count: 8"), ""},
  };
  for (const auto& [requests, count] : cases)
    EXPECT_EQ(CountedGpus(Asking(7, "", kUsesTemplate), GpuTemplate("t", requests)), count) << requests;
}

TEST(GpuCount, OfAllIsTheMostThatOneNodeHas) {
  std::string cluster = GpuTemplate("t", Exactly("tpu.google.com", "allocationMode: All"));
  for (const char* slice : {"metadata: {name: a}, spec: {driver: tpu.google.com, nodeName: a, pool: {name: a}",
                            "metadata: {name: b}, spec: {driver: dra.net, nodeName: a, pool: {name: a}"})
    cluster += fmt::format("---\n{{kind: ResourceSlice, {}, devices: [{{name: x}}, {{name: z}}]}}}}\n", slice);
  EXPECT_EQ(CountedGpus(Asking(3, "", kUsesTemplate), cluster), "6");
}

TEST(GpuCount, HasANamedClaimOnce) {
  EXPECT_EQ(PolicySays("limits: {gpus: 8}", Asking(5, "nvidia.com/gpu: 1", kUsesClaim), kSharedClaim),
            "error policy/gpus: Worker 5 \u00d7 1 + 4 in the ResourceClaim \"c\" = 9 GPUs, above the 8 of policy test");
  EXPECT_EQ(
      CountedGpus(Asking(5, "", "resourceClaims: [{name: a, resourceClaimName: c}, {name: b, resourceClaimName: c}]"),
                  kSharedClaim),
      "4");
  EXPECT_EQ(PolicySays("limits: {podGpus: 4}", Asking(5, "nvidia.com/gpu: 1", kUsesClaim), kSharedClaim),
            "error policy/pod-gpus: a pod of \"Worker\" takes 5 GPUs, above the 4 for one pod of policy test");
}

TEST(GpuCount, KnowsAClassByItsDriverOrByAPolicy) {
  const Json job = Asking(2, "", kUsesTemplate);
  const std::string own = GpuTemplate("t", Exactly("big", "count: 2"));
  const auto of_class = [](std::string_view expression) {
    return fmt::format(
        "---\n{{kind: DeviceClass, metadata: {{name: big}}, spec: {{extendedResourceName: example.com/big, {}}}}}\n",
        SelectingBy(expression));
  };
  EXPECT_EQ(CountedGpus(job, own + of_class("device.driver == 'gpu.nvidia.com'")), "4");
  EXPECT_EQ(CountedGpus(Asking(2, "example.com/big: 3"), of_class("device.driver == 'gpu.nvidia.com'")), "6");
  EXPECT_EQ(CountedGpus(job, own + of_class("device.driver == 'dra.net'")), "");
  EXPECT_EQ(
      CountedGpus(job, own + of_class("true")),
      "warning policy/uncounted-gpus: the device class \"big\" of the ResourceClaimTemplate \"t\" is not known, so "
      "the cap on GPUs of policy test was not checked for it");
  EXPECT_EQ(CountedGpus(job, own, "accelerators: {deviceClasses: [big]}"), "4");
  EXPECT_EQ(CountedGpus(job, own, "accelerators: {ignore: [big]}"), "");
  EXPECT_EQ(CountedGpus(Asking(2, "example.com/fpga: 1"), "", "accelerators: {resources: [example.com/fpga]}"), "2");
  for (const char* wrong :
       {"{ignore: [nvidia.com/gpu]}", "{ignore: [mig.nvidia.com]}", "{resources: [cpu]}", "{deviceClasses: ['*']}"})
    EXPECT_THROW(PolicyOf(fmt::format("accelerators: {}", wrong)), Failure) << wrong;
}

TEST(GpuCap, SaysWhatItDidNotCheck) {
  using testing::HasSubstr;
  const Json job = Asking(2, "", kUsesTemplate);
  EXPECT_THAT(CountedGpus(job),
              HasSubstr("warning policy/uncounted-gpus: the ResourceClaimTemplate \"t\" does not exist yet"));
  EXPECT_EQ(CountedGpus(
                job, "{kind: ComputeDomain, metadata: {name: d}, spec: {channel: {resourceClaimTemplate: {name: t}}}}"),
            "");
  EXPECT_THAT(CountedGpus(job, GpuTemplate("t", Exactly("gpu.nvidia.com", "allocationMode: Most"))) +
                  PolicySays("limits: {gpus: 9}", job, GpuTemplate("t", Exactly("gpu.nvidia.com", "count: many"))),
              HasSubstr("cannot be read"));
  EXPECT_THAT(CountedGpus(Asking(1, "nvidia.com/quantum: 1")),
              HasSubstr("the resource \"nvidia.com/quantum\" is not known"));
  EXPECT_EQ(PolicySays("limits: {replicas: 9}", job), "");

  const auto peeking = [](std::string_view limits, std::string_view value) {
    return With(Asking(1, limits), fmt::format("{}/spec/containers/0/env", kWorkerPod),
                fmt::format("[{{name: NVIDIA_VISIBLE_DEVICES, value: {}}}]", value));
  };
  for (const char* policy : {"limits: {gpus: 2}", "limits: {resources: {nvidia.com/gpu: 2}}"}) {
    EXPECT_THAT(PolicySays(policy, peeking("", "all")), HasSubstr("asks for no GPU and sets NVIDIA_VISIBLE_DEVICES"));
    EXPECT_EQ(PolicySays(policy, peeking("", "void")), "");
    const Json claiming = With(job, fmt::format("{}/spec/containers/0", kWorkerPod),
                               "{name: jax, image: 'r.io/a:1', resources: {claims: [{name: g}]}, "
                               "env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]}");
    EXPECT_THAT(PolicySays(policy, claiming, GpuTemplate("t", Exactly("dra.net"))), HasSubstr("asks for no GPU"));
    EXPECT_EQ(PolicySays(policy, claiming, GpuTemplate("t", Exactly("gpu.nvidia.com"))), "");
    EXPECT_THAT(PolicySays(policy, peeking("nvidia.com/gpu: 1", "all")), HasSubstr("asks for GPUs and sets"));
  }
}

TEST(GpuCap, OnAResourceCountsItsMakersClaimsAndWarnsOfTheRest) {
  const char* policy = "limits: {resources: {nvidia.com/gpu: 4}}";
  const std::string two = GpuTemplate("t", Exactly("gpu.nvidia.com", "count: 2"));
  EXPECT_EQ(PolicySays(policy, Asking(2, "", kUsesTemplate), two), "");
  EXPECT_EQ(PolicySays(policy, Asking(2, "nvidia.com/gpu: 1", kUsesTemplate), two),
            "error policy/resources: Worker 2 \u00d7 3 = 6 GPUs, above the 4 of policy test; the ResourceClaimTemplate "
            "\"t\" counts as 2");
  EXPECT_THAT(PolicySays("limits: {podResources: {'*/gpu': 1}}", Asking(2, "", kUsesTemplate), two),
              testing::StartsWith("error policy/pod-resources: a pod of \"Worker\" takes 2 GPUs"));
  EXPECT_THAT(PolicySays(policy, Asking(2, "deviceclass.resource.kubernetes.io/gpu.nvidia.com: 3")),
              testing::StartsWith("error policy/resources"));
  for (const Json& job : {Asking(9, "amd.com/gpu: 1"), Asking(9, "nvidia.com/mig-7g.80gb: 1"),
                          Asking(9, "", kUsesTemplate), Annotated(9, "gpu-fraction: '0.9'")}) {
    const Verdict verdict = ReviewIn(TestCluster(GpuTemplate("t", Exactly("gpu.amd.com"))), Gate(policy), job);
    const auto found = std::ranges::find(verdict.findings, "policy/uncounted-gpus", &Finding::rule);
    ASSERT_NE(found, verdict.findings.end());
    EXPECT_THAT(found->fix, testing::HasSubstr("limits.gpus"));
    EXPECT_EQ(verdict.decision, Decision::kAllow);
  }
  EXPECT_EQ(PolicySays("limits: {gpus: 9, resources: {nvidia.com/gpu: 4}}", Asking(9, "amd.com/gpu: 1")), "");
}

TEST(GpuCap, CanBeRaisedByAnException) {
  const std::string policy =
      "{limits: {gpus: 2, podGpus: 1}, exceptions: [{namespaces: [default], reason: r, until: 2999-01-01, limits: ";
  EXPECT_EQ(PolicySays(policy + "{gpus: 8, podGpus: 4}}]}", Asking(2, "google.com/tpu: 4")), "");
  EXPECT_THAT(PolicySays(policy + "{gpus: 8, podGpus: 4}}]}", Asking(3, "google.com/tpu: 4")),
              testing::HasSubstr("above the 8"));
  EXPECT_THROW(PolicyOf(policy + "{gpus: 1}}]}"), Failure);
}

TEST(GpuCount, FeedsExpressionsDefaultsAndLaunchRules) {
  const std::string four = GpuTemplate("t", Exactly("gpu.nvidia.com", "count: 4"));
  const auto holds = [&](std::string_view expression, const Json& job) {
    return PolicySays(fmt::format("custom: [{{name: r, message: m, fix: f, expression: '{}'}}]", expression), job,
                      four + std::string(kSharedClaim));
  };
  EXPECT_EQ(holds("job.gpus == 12 && job.roles[0].gpus == 4", Asking(3, "", kUsesTemplate)), "");
  EXPECT_EQ(holds("job.gpus == 4", Asking(3, "", kUsesClaim)), "");
  EXPECT_EQ(holds("job.gpus == 2", Asking(8, "nvidia.com/mig-1g.5gb: 1")), "");

  const Gate placing("defaults: {gpuPods: {nodeSelector: {pool: gpu}}}");
  const auto is_placed = [&](const Json& job, std::string_view cluster) {
    return ReviewIn(TestCluster(cluster), placing, job).patch.text().find("pool") != std::string::npos;
  };
  EXPECT_TRUE(is_placed(Asking(1, "", kUsesTemplate), four));
  EXPECT_TRUE(is_placed(Annotated(1, "gpu-memory: '100'"), ""));
  EXPECT_FALSE(is_placed(Asking(1, "", kUsesTemplate), GpuTemplate("t", Exactly("dra.net"))));
  EXPECT_FALSE(is_placed(Asking(1, "google.com/tpu: 4"), ""));

  const auto warns_of_ranks = [](int ranks, std::string_view cluster) {
    const Json job = With(Asking(1, "", kUsesTemplate), fmt::format("{}/spec/containers/0", kWorkerPod),
                          fmt::format("{{name: jax, image: 'r.io/a:1', resources: {{claims: [{{name: g}}]}}, command: "
                                      "[torchrun, --standalone, --nproc-per-node={}, a.py]}}",
                                      ranks));
    return std::ranges::any_of(ReviewIn(TestCluster(cluster), Gate(), job).findings, [](const Finding& finding) {
      return finding.message.find("in a pod with 4 GPUs") != std::string::npos;
    });
  };
  EXPECT_TRUE(warns_of_ranks(8, four));
  EXPECT_FALSE(warns_of_ranks(4, four));
  EXPECT_FALSE(warns_of_ranks(8, GpuTemplate("t", Exactly("neuron.aws.com", "count: 4"))));
}

// Stands in for the API server's lists of jobs.
class ClusterWithJobs : public TestCluster {
 public:
  ClusterWithJobs(std::vector<Json> jobs, bool may_list)
      : TestCluster(""), jobs_(std::move(jobs)), may_list_(may_list) {}

  bool FetchEach(std::string_view resource, std::string_view /*namespace_name*/, const Visit& visit) const override {
    if (resource != "jaxjobs.kubeflow.org") return true;
    for (size_t i = 0; i < jobs_.size() && may_list_; ++i) visit(Tree(jobs_[i]).root());
    return may_list_;
  }

 private:
  std::vector<Json> jobs_;
  bool may_list_;
};

Verdict CreateTemplate(const Gate& gate, int gpus, std::vector<Json> jobs, bool may_list = true) {
  const Json object = Yaml(GpuTemplate("t", Exactly("gpu.nvidia.com", fmt::format("count: {}", gpus))));
  return ReviewClaim(MakeDocument(object), "default", gate.user, gate.settings(),
                     ClusterWithJobs(std::move(jobs), may_list));
}

TEST(LaterTemplate, IsJudgedByTheJobsThatNameIt) {
  const Gate gate("{limits: {gpus: 4}, requiredLabels: [team]}");
  const Json job = Asking(2, "", kUsesTemplate);
  EXPECT_EQ(Summary(CreateTemplate(gate, 2, {job})), Strings());
  const Verdict refused = CreateTemplate(gate, 3, {Asking(9, "nvidia.com/gpu: 8"), job});
  EXPECT_EQ(refused.decision, Decision::kDeny);
  ASSERT_EQ(Summary(refused), Strings{"error policy/gpus spec.spec.devices.requests"});
  EXPECT_THAT(refused.findings[0].message,
              testing::HasSubstr("names this template, and with it Worker 2 \u00d7 3 = 6 GPUs"));

  EXPECT_EQ(
      Summary(CreateTemplate(gate, 3, {With(job, "/status", "{conditions: [{type: Succeeded, status: 'True'}]}")})),
      Strings());
  EXPECT_EQ(Summary(CreateTemplate(gate, 3, {Asking(2, "", "resourceClaims: [{name: g, resourceClaimName: t}]")})),
            Strings());
  const Verdict unlisted = CreateTemplate(gate, 3, {job}, /*may_list=*/false);
  EXPECT_EQ(unlisted.decision, Decision::kAllow);
  EXPECT_THAT(unlisted.unchecked, testing::HasSubstr("could not list jaxjobs.kubeflow.org"));
}

TEST(LaterTemplate, GetsWhatEachPolicyAsksFor) {
  const Json job = Asking(2, "", kUsesTemplate);
  const std::pair<const char*, Strings> cases[] = {
      {"limits: {resources: {nvidia.com/gpu: 4}}", {"error policy/resources spec.spec.devices.requests"}},
      {"{action: MarkFailed, limits: {podGpus: 2}}", {"error policy/pod-gpus spec.spec.devices.requests"}},
      {"{action: Warn, limits: {gpus: 4}}", {"warning policy/gpus spec.spec.devices.requests"}},
      {"custom: [{name: r, message: m, fix: f, expression: job.gpus < 5}]",
       {"error custom/r spec.spec.devices.requests"}},
      {"{limits: {gpus: 4}, exceptions: [{namespaces: [default], reason: r, until: 2999-01-01, limits: {gpus: 6}}]}",
       {}},
      {"{limits: {gpus: 4}, match: {namespaces: [other]}}", {}},
  };
  for (const auto& [policy, lines] : cases) EXPECT_EQ(Summary(CreateTemplate(Gate(policy), 3, {job})), lines) << policy;
}

}  // namespace
}  // namespace jobgate::test
