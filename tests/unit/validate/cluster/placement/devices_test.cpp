#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/text.h"
#include "engine/catalog.h"
#include "kube/store/cluster_types.h"
#include "kube/store/forbidden.h"
#include "kube/versions.h"
#include "validate/cluster/clusters.h"
#include "validate/cluster/placement/device_matching.h"
#include "validate/cluster/placement/placement.h"

namespace jobgate::test {
namespace {

constexpr std::string_view kGpuClass =
    "---\n{kind: DeviceClass, metadata: {name: gpu}, spec: {selectors: [{cel: {expression: \"device.driver == "
    "'d.io'\"}}]}}\n";
constexpr std::string_view kOwnClaim = "resourceClaims: [{name: g, resourceClaimTemplateName: t}]";

// Half of the devices are on each of two buses. `device` adds to each, and `pool` to the pool.
std::string SliceYaml(std::string_view node, int devices, std::string_view model = "h100", std::string_view device = "",
                      std::string_view pool = "", std::string_view suffix = "") {
  Strings entries;
  for (int i = 0; i < devices; ++i) {
    entries.push_back(fmt::format(
        "{{name: g{0}, attributes: {{model: {{string: {1}}}, index: {{int: {0}}}, cuda: {{version: 12.4.0}}, "
        "k.io/bus: {{int: {2}}}}}, capacity: {{memory: {{value: 80Gi}}}}, {3}}}",
        i, model, i * 2 / devices, device));
  }
  return fmt::format(
      "---\n{{kind: ResourceSlice, metadata: {{name: {0}{3}}}, spec: {{driver: d.io, nodeName: {0}, pool: {{name: {0}, "
      "{1}}}, "
      "devices: [{2}]}}}}\n",
      node, pool, Join(entries, ", "), suffix);
}

std::string ClaimsYaml(std::string_view devices) {
  return fmt::format(
      "---\n{{kind: ResourceClaimTemplate, metadata: {{name: t}}, spec: {{spec: {{devices: {{{0}}}}}}}}}\n"
      "---\n{{kind: ResourceClaim, metadata: {{name: c}}, spec: {{devices: {{{0}}}}}}}\n",
      devices);
}

std::string Wanting(int count, std::string_view selector = "true", std::string_view more = "") {
  const std::string selectors =
      selector == "true" ? "" : fmt::format("selectors: [{{cel: {{expression: \"{}\"}}}}], ", selector);
  return fmt::format("requests: [{{name: a, exactly: {{deviceClassName: gpu, count: {}, {}{}}}}}]", count, selectors,
                     more);
}

std::string TwoNodesWith(std::string_view slices) {
  return NodesYaml(2, "n", "cpu: 64, memory: 1Ti") + std::string(kGpuClass) + std::string(slices);
}

std::string DevicesSay(const Context& cluster, const Json& job) {
  static const Gate kGate("{onUnrunnable: Deny, cluster: {fixedNodes: true}}");
  return Join(ClusterLines(ReviewIn(cluster, kGate, job)), "\n");
}

struct DeviceCase {
  std::string cluster;
  int pods;
  std::string devices;
  std::string says;
  std::string_view spec = kOwnClaim;
};

void ExpectOfDevices(const std::vector<DeviceCase>& cases) {
  for (const DeviceCase& each : cases) {
    const std::string said =
        DevicesSay(TestCluster(each.cluster + ClaimsYaml(each.devices)), Workers(each.pods, 0, each.spec));
    EXPECT_EQ(each.says.empty() ? said : said.substr(0, each.says.size()), each.says) << each.devices << "\n" << said;
  }
}

TEST(DeviceFilter, CountsWhatEachNodePublishes) {
  const std::string two = TwoNodesWith(SliceYaml("n-0", 4) + SliceYaml("n-1", 4));
  const std::string all = "requests: [{name: a, exactly: {deviceClassName: gpu, allocationMode: All}}]";
  const auto either = [](int first, int second) {
    return fmt::format(
        "requests: [{{name: a, firstAvailable: [{{name: x, deviceClassName: gpu, count: {}}}, {{name: z, "
        "deviceClassName: gpu, count: {}}}]}}]",
        first, second);
  };
  ExpectOfDevices({
      {two, 2, Wanting(4), ""},
      {two, 2, Wanting(8), "error node: each Worker claims 8 devices of gpu, and the most on one node is 4"},
      {two, 3, Wanting(3), "error gang: 3 Worker pods must run at once, each with 3 devices of gpu"},
      {two, 2, "requests: [{name: a, deviceClassName: gpu, count: 5}]", "error node"},
      {two, 2, all, ""},
      {two, 3, all, "error gang"},
      {two, 4, either(8, 2), ""},
      {two, 5, either(8, 2), "error gang"},
      {two, 2, either(8, 6), "error node: each Worker claims 6 devices of gpu (the nearest of its alternatives)"},
      {two, 50, Wanting(4, "true", "adminAccess: true"), ""},
      {two, 1, "requests: [{name: a, deviceClassName: gpu, count: 3}, {name: b, deviceClassName: gpu, count: 2}]",
       "error node: the Worker claims 3 devices of gpu and 2 devices of gpu, and no node can serve them together"},
      {TwoNodesWith(SliceYaml("n-0", 40)), 1, all, "error node: the Worker takes 40 devices through one claim"},
      {TwoNodesWith(SliceYaml("n-0", 1, "h100", "allowMultipleAllocations: true")), 9, Wanting(1), ""},
      {TwoNodesWith(SliceYaml("n-0", 8, "h100", "", "generation: 1", "-old") +
                    SliceYaml("n-0", 4, "h100", "", "generation: 2")),
       1, Wanting(5), "error node"},
      {TwoNodesWith(SliceYaml("n-0", 4) + SliceYaml("n-1", 8)), 1, Wanting(8),
       "error node: the Worker claims 8 devices of gpu, and the most on one node that it may use is 4",
       "nodeSelector: {kubernetes.io/hostname: n-0}, resourceClaims: [{name: g, resourceClaimTemplateName: t}]"},
  });
}

TEST(DeviceFilter, RunsSelectorsAndConstraints) {
  const std::string mixed = TwoNodesWith(SliceYaml("n-0", 4) + SliceYaml("n-1", 8, "a100"));
  const std::string of = "device.attributes['d.io']";
  const std::string same_bus = ", constraints: [{matchAttribute: k.io/bus}]";
  ExpectOfDevices({
      {mixed, 1, Wanting(8, of + ".model == 'a100'"), ""},
      {mixed, 1, Wanting(8, of + ".model == 'h100'"),
       "error node: the Worker claims 8 devices of gpu that match its selectors, and the most on one node"},
      {mixed, 1, Wanting(1, "cel.bind(gpu, " + of + ", gpu.model == 'b200')"), "error node"},
      {mixed, 1, Wanting(1, "cel.bind(gpu, " + of + ", gpu.model == 'a100')"), ""},
      {mixed, 1, Wanting(8, of + ".exists(key, " + of + "[key] == 'a100')"), ""},
      {mixed, 1, Wanting(1, of + ".cuda.isGreaterThan(semver('12.3.0'))"), ""},
      {mixed, 1, Wanting(1, of + ".cuda.isGreaterThan(semver('13.0.0'))"), "error node"},
      {mixed, 1, Wanting(1, "device.capacity['d.io'].memory.compareTo(quantity('80Gi')) >= 0"), ""},
      {mixed, 1, Wanting(1, "device.capacity['d.io'].memory.compareTo(quantity('81Gi')) >= 0"), "error node"},
      {mixed, 1, Wanting(1, "true", "capacity: {requests: {memory: 81Gi}}"), "error node"},
      {mixed, 1, Wanting(1, "!has(device.attributes['other.io'].a)"), ""},
      {mixed, 1, Wanting(1, "!('other.io' in device.attributes) || device.attributes['other.io'].a == 1"), ""},
      {mixed, 1, Wanting(1, "cel.bind(all, device.attributes, !has(all['other.io'].a))"), ""},
      {mixed, 1, Wanting(1, "'other.io' in device.attributes"), "error node"},
      {mixed, 1, Wanting(1, of + ".modle == 'a100'"),
       "error node: the Worker claims 1 device of gpu that matches its selectors, and a selector fails"},
      {mixed, 1, Wanting(1, of + ".model == 'a100' || " + of + ".nvlink"), "warning node: the scheduler gives up"},
      {mixed, 1, Wanting(1, "device.isFromTheFuture()"), ""},
      {mixed, 2, Wanting(4) + same_bus, ""},
      {mixed, 3, Wanting(3) + same_bus, "error gang"},
      {mixed, 1, Wanting(5) + same_bus,
       "error node: the Worker claims 5 devices of gpu with the same k.io/bus, and the most on one node is 4"},
      {mixed, 1, Wanting(1) + ", constraints: [{matchAttribute: d.io/none}]", "error node"},
      {mixed, 1, Wanting(2) + ", constraints: [{distinctAttribute: k.io/bus}]", ""},
      {mixed, 1, Wanting(3) + ", constraints: [{distinctAttribute: k.io/bus}]", "error node"},
  });
}

TEST(DeviceFilter, HeedsTaints) {
  const auto tainted = [](std::string_view taint) {
    return TwoNodesWith(SliceYaml("n-0", 4, "h100", fmt::format("taints: [{{{}}}]", taint)));
  };
  const std::string by_rule =
      "---\n{kind: DeviceTaintRule, metadata: {name: r}, spec: {deviceSelector: {pool: n-0, device: g1}, taint: {key: "
      "team, effect: NoExecute}}}\n";
  ExpectOfDevices({
      {tainted("key: team, effect: NoSchedule"), 1, Wanting(1),
       "error node: the Worker claims 1 device of gpu, and the most on one node without the taint team:NoSchedule is "
       "0"},
      {tainted("key: team, effect: NoSchedule"), 1, Wanting(1, "true", "tolerations: [{key: team, operator: Exists}]"),
       ""},
      {tainted("key: team, effect: None"), 1, Wanting(1), ""},
      {tainted("key: gpu.nvidia.com/xid, effect: NoSchedule"), 1, Wanting(1), "warning node"},
      {TwoNodesWith(SliceYaml("n-0", 4) + SliceYaml("n-1", 4) + by_rule), 2, Wanting(3), ""},
      {TwoNodesWith(SliceYaml("n-0", 4) + SliceYaml("n-1", 4) + by_rule), 2, Wanting(4), "error gang"},
  });
}

TEST(DeviceFilter, PinsThePodsOfASharedClaimToOneNode) {
  const std::string cluster = NodesYaml(2, "n", "cpu: 64, memory: 1Ti, pods: 3") + std::string(kGpuClass);
  const std::string local = cluster + SliceYaml("n-0", 4) + SliceYaml("n-1", 4);
  const std::string remote = cluster +
                             "---\n{kind: ResourceSlice, metadata: {name: s}, spec: {driver: d.io, allNodes: true, "
                             "pool: {name: p}, devices: [{name: a}]}}\n";
  const char* shared = "resourceClaims: [{name: g, resourceClaimName: c}]";
  ExpectOfDevices({{local, 3, Wanting(4), "", shared},
                   {local, 4, Wanting(4), "error gang", shared},
                   {remote, 4, Wanting(1), "", shared},
                   {NodesYaml(1, "n", "cpu: 999, memory: 9Ti") + std::string(kGpuClass) + SliceYaml("n-0", 4), 257,
                    Wanting(1), "error device-claim: 257 pods must run at once", shared}});
}

TEST(DeviceFilter, RefusesNothingThatIsMissingOrUnknown) {
  const std::string small = TwoNodesWith(SliceYaml("n-0", 4));
  ExpectOfDevices({
      {TwoNodesWith(""), 1, Wanting(1), "warning node: the Worker claims 1 device of gpu, and no node publishes any"},
      {TwoNodesWith(SliceYaml("n-0", 4, "h100", "", "resourceSliceCount: 2")), 1, Wanting(8), ""},
      {small, 1, "requests: [{name: a, deviceClassName: gpus}]", "warning device-claim: the DeviceClass \"gpus\""},
      {small, 1, Wanting(8), "warning device-claim: the ResourceClaimTemplate \"u\" does not exist",
       "resourceClaims: [{name: g, resourceClaimTemplateName: u}]"},
  });
  for (const std::string_view resource : {kResourceSlices, kDeviceClasses, kClaimTemplates}) {
    TestCluster cluster(small + ClaimsYaml(Wanting(8)));
    cluster.Drop(resource);
    EXPECT_EQ(DevicesSay(cluster, Workers(1, 0, kOwnClaim)), "") << resource;
  }
}

TEST(DeviceFilter, ServesAResourceFromItsClassWhereNoPluginDoes) {
  const std::string cluster =
      NodesYaml(1, "n", "cpu: 64, memory: 1Ti") + NodesYaml(1, "old", "cpu: 64, memory: 1Ti, nvidia.com/gpu: 2") +
      "---\n{kind: DeviceClass, metadata: {name: gpu}, spec: {extendedResourceName: nvidia.com/gpu}}\n";
  const TestCluster both(cluster + SliceYaml("n-0", 4));
  EXPECT_EQ(DevicesSay(both, Workers(3, 2)), "");
  EXPECT_THAT(DevicesSay(both, Workers(4, 2)), testing::StartsWith("error gang"));
  EXPECT_THAT(DevicesSay(both, Workers(1, 5)), testing::StartsWith("error node"));
  EXPECT_THAT(DevicesSay(TestCluster(cluster), Workers(1, 4)),
              testing::StartsWith("error node: the Worker needs 4 GPUs"));
}

TEST(DeviceFilter, RefusesNoResourceThatAnUnreadClassMayServe) {
  TestCluster with_slices(TwoNodesWith(SliceYaml("n-0", 4)));
  with_slices.Drop(kDeviceClasses);
  EXPECT_THAT(DevicesSay(with_slices, Workers(1, 4)), testing::StartsWith("warning node"));

  TestCluster blind(TwoNodesWith(""));
  blind.Drop(kDeviceClasses);
  blind.Drop(kResourceSlices);
  blind.Put(kStoredVersion, VersionObject(36));
  EXPECT_THAT(DevicesSay(blind, Workers(1, 4)), testing::StartsWith("error node"));
  NoteForbidden(blind, kDeviceClasses);
  EXPECT_THAT(DevicesSay(blind, Workers(1, 4)), testing::StartsWith("warning node"));
}

TEST(DeviceFilter, CountsDevicesOnANetworkOnceForAllNodes) {
  const auto fabric = [](std::string_view reach, std::string_view device = "") {
    return TwoNodesWith(fmt::format(
        "---\n{{kind: ResourceSlice, metadata: {{name: s}}, spec: {{driver: d.io, {}, pool: {{name: p}}, devices: "
        "[{{name: a}}, {{name: b}}, {{name: c, {}}}]}}}}\n",
        reach, device));
  };
  const std::string all = fabric("allNodes: true");
  const std::string first = fabric(
      "nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: "
      "[n-0]}]}]}");
  ExpectOfDevices({
      {all, 3, Wanting(1), ""},
      {all, 1, Wanting(4), "error node: the Worker claims 4 devices of gpu, and the cluster has 3"},
      {all, 2, Wanting(2), "error node: each Worker claims 2 devices of gpu, 2 such pods must run at once"},
      {all, 9, Wanting(3, "true", "adminAccess: true"), ""},
      {all + SliceYaml("n-0", 4), 2, Wanting(2), ""},
      {fabric("allNodes: true", "allowMultipleAllocations: true"), 9, Wanting(1), ""},
      {first, 2, Wanting(1), ""},
      {first, 1, Wanting(1), "error node: the Worker claims 1 device of gpu, and no node that it may use reaches any",
       "nodeSelector: {kubernetes.io/hostname: n-1}, resourceClaims: [{name: g, resourceClaimTemplateName: t}]"},
  });
}

TEST(DeviceFilter, HasRolesCompeteForTheSameDevices) {
  const auto says = [](int masters, const char* claim = "resourceClaimTemplateName: u") {
    const std::string on_bus = "device.attributes['k.io'].bus == 0";
    const TestCluster cluster(
        TwoNodesWith(SliceYaml("n-0", 8)) + ClaimsYaml(Wanting(3, on_bus)) +
        fmt::format("---\n{{kind: ResourceClaimTemplate, metadata: {{name: u}}, spec: {{spec: {{devices: {{{}}}}}}}}}",
                    Wanting(masters, on_bus)));
    return DevicesSay(
        cluster,
        Yaml(fmt::format(
            "{{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {{name: a}}, spec: {{pytorchReplicaSpecs: "
            "{{Master: {{replicas: 1, template: {}}}, Worker: {{replicas: 1, template: {}}}}}}}}}",
            TemplateYaml("pytorch", 0, fmt::format("resourceClaims: [{{name: g, {}}}]", claim)),
            TemplateYaml("pytorch", 0, kOwnClaim))));
  };
  EXPECT_EQ(says(1), "");
  EXPECT_THAT(says(2), testing::StartsWith("error gang"));
  EXPECT_THAT(says(1, "resourceClaimName: c"), testing::StartsWith("error gang"));
}

TEST(DeviceFilter, HasTwoClassesCompeteForTheDevicesThatBothHave) {
  const auto says = [](int of_gpu, int on_bus) {
    const TestCluster cluster(
        TwoNodesWith(SliceYaml("n-0", 8)) + ClaimsYaml(Wanting(of_gpu)) +
        "---\n{kind: DeviceClass, metadata: {name: near}, spec: {selectors: [{cel: {expression: \"device.driver == "
        "'d.io'\"}}, {cel: {expression: \"device.attributes['k.io'].bus == 0\"}}]}}\n" +
        fmt::format("---\n{{kind: ResourceClaimTemplate, metadata: {{name: u}}, spec: {{spec: {{devices: {{requests: "
                    "[{{name: a, exactly: {{deviceClassName: near, count: {}}}}}]}}}}}}}}",
                    on_bus));
    return DevicesSay(
        cluster,
        Yaml(fmt::format(
            "{{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {{name: a}}, spec: {{pytorchReplicaSpecs: "
            "{{Master: {{replicas: 1, template: {}}}, Worker: {{replicas: 1, template: {}}}}}}}}}",
            TemplateYaml("pytorch", 0, "resourceClaims: [{name: g, resourceClaimTemplateName: u}]"),
            TemplateYaml("pytorch", 0, kOwnClaim))));
  };
  EXPECT_EQ(says(4, 4), "");
  EXPECT_EQ(says(7, 1), "");
  EXPECT_THAT(says(7, 2), testing::StartsWith("error gang"));
}

TEST(DeviceFilter, LeavesOutClaimsThatAreTooLargeToCompare) {
  const std::string cluster = TwoNodesWith(SliceYaml("n-0", 4));
  const auto naming = [](int times) {
    Strings entries;
    for (int i = 0; i < times; ++i) entries.push_back(fmt::format("{{name: g{}, resourceClaimTemplateName: t}}", i));
    return fmt::format("resourceClaims: [{}]", Join(entries, ", "));
  };
  const std::string padded = Wanting(5, "1 == " + std::string(9000, ' ') + "1");
  ExpectOfDevices({{cluster, 1, padded, "error node", naming(2)}, {cluster, 1, padded, "", naming(40)}});
}

TEST(DeviceFilter, FollowsChangesOfSlicesAndNodes) {
  TestCluster cluster(TwoNodesWith(SliceYaml("n-0", 4) + ClaimsYaml(Wanting(8))));
  const Json job = Workers(1, 0, kOwnClaim);
  EXPECT_NE(DevicesSay(cluster, job), "");
  cluster.Put(*FindType(ClusterTypes(), "resource.k8s.io/v1", "ResourceSlice"), Yaml(SliceYaml("new-0", 8)));
  EXPECT_NE(DevicesSay(cluster, job), "");
  cluster.Put(*FindType(ClusterTypes(), "v1", "Node"), Yaml(NodesYaml(1, "new", "cpu: 64, memory: 1Ti")));
  EXPECT_EQ(DevicesSay(cluster, job), "");
}

TEST(DeviceFilter, LeavesOutWhatAllocatedClaimsHoldInABusyCluster) {
  const TestCluster cluster(
      TwoNodesWith(SliceYaml("n-0", 4) + ClaimsYaml(Wanting(4))) +
      "---\n{kind: ResourceClaim, metadata: {name: other, namespace: other}, status: {allocation: "
      "{devices: {results: [{driver: d.io, pool: n-0, device: g2}, {driver: d.io, pool: n-0, device: g3, adminAccess: "
      "true}]}}}}\n");
  const Json object = Workers(1, 0, kOwnClaim);
  const Tree tree(object);
  const Kind& kind = *BuiltInCatalog().Find("kubeflow.org/v1", "JAXJob");
  const Workload job = kind.Read(tree.root(), "default", cluster);
  fit::PlannedJob at(kind, job);
  const fit::QueueConstraints queue;
  const auto nodes = fit::NodeIndex::Of(cluster);
  EXPECT_TRUE(fit::Place(at, queue, {*nodes}).fits());
  const fit::Placement busy =
      fit::Place(at, queue, {.nodes = *nodes, .occupancy = {.counted = fit::Occupancy::Counted::kAll}});
  ASSERT_FALSE(busy.fits());
  EXPECT_EQ(fit::Describe(busy.candidates.at(0)).message,
            "the Worker claims 4 devices of gpu, and other claims leave at most 3 free on one node");
}

// Tries every assignment of the devices.
bool CanMeet(const fit::DevicePlan& plan, size_t need, int64_t taken, fit::DeviceMask free, size_t devices) {
  if (need == plan.size()) return true;
  if (taken == plan[need].count) return CanMeet(plan, need + 1, 0, free, devices);
  for (size_t i = 0; i < devices; ++i) {
    if (free[i] && plan[need].among[i] && CanMeet(plan, need, taken + 1, fit::DeviceMask(free).reset(i), devices))
      return true;
  }
  return false;
}

int64_t MostPodsByTrial(const fit::DevicePlan& so_far, const std::vector<fit::DevicePlan>& each, size_t devices) {
  if (!CanMeet(so_far, 0, 0, fit::DeviceMask().set(), devices)) return -1;
  int64_t most = 0;
  for (const fit::DevicePlan& plan : each) {
    fit::DevicePlan more = so_far;
    more.insert(more.end(), plan.begin(), plan.end());
    most = std::max(most, 1 + MostPodsByTrial(more, each, devices));
  }
  return most;
}

TEST(DeviceMatching, AgreesWithTryingEveryAssignment) {
  constexpr size_t kDevices = 6;
  std::mt19937 random(7);
  const auto some_plan = [&](size_t needs) {
    fit::DevicePlan plan(needs);
    for (fit::DeviceNeed& need : plan)
      need = {fit::DeviceMask(random() % (1 << kDevices)), static_cast<int64_t>(1 + random() % 2)};
    return plan;
  };
  for (int round = 0; round < 300; ++round) {
    const fit::DevicePlan once = some_plan(random() % 2);
    const std::vector<fit::DevicePlan> each = {some_plan(1 + random() % 2), some_plan(1 + random() % 2)};
    int64_t cost = 0;
    ASSERT_EQ(fit::CountServedPods({once}, each, cost), std::max<int64_t>(MostPodsByTrial(once, each, kDevices), 0))
        << round;
  }
}

}  // namespace
}  // namespace jobgate::test
