#include <gmock/gmock.h>

#include <random>

#include "base/text.h"
#include "job/plan/node_index.h"
#include "kube/store/cluster_types.h"
#include "validate/cluster/clusters.h"
#include "validate/cluster/placement/packing.h"

namespace jobgate::test {
namespace {

// Tries each node for each pod.
bool PacksByTrial(const fit::Packing& packing, std::vector<fit::Packing::Nodes>& nodes, size_t role, int64_t placed) {
  if (role == packing.pods.size()) return true;
  const fit::Packing::Pods& pods = packing.pods[role];
  if (placed == pods.count) return PacksByTrial(packing, nodes, role + 1, 0);
  for (fit::Packing::Nodes& node : nodes) {
    if ((node.takes >> role & 1U) == 0 || node.size[0] < pods.size[0] || node.size[1] < pods.size[1]) continue;
    for (const size_t i : {0, 1}) node.size[i] -= pods.size[i];
    const bool done = PacksByTrial(packing, nodes, role, placed + 1);
    for (const size_t i : {0, 1}) node.size[i] += pods.size[i];
    if (done) return true;
  }
  return false;
}

TEST(Packing, AgreesWithTryingEveryPlacement) {
  std::mt19937 random(1);
  const auto between = [&random](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
  int impossible = 0;
  for (int round = 0; round < 1000; ++round) {
    fit::Packing packing;
    for (int i = between(2, 3); i > 0; --i) packing.pods.push_back({{between(0, 5), between(1, 4)}, between(1, 3)});
    std::vector<fit::Packing::Nodes> each;
    for (int i = between(1, 2); i > 0; --i) {
      packing.nodes.push_back(
          {{between(4, 9), between(4, 9)}, between(1, 2), static_cast<uint32_t>(std::min(between(3, 14), 7))});
      each.insert(each.end(), static_cast<size_t>(packing.nodes.back().count), packing.nodes.back());
    }
    const bool packs = PacksByTrial(packing, each, 0, 0);
    ASSERT_EQ(fit::CannotPack(packing), !packs) << "round " << round;
    impossible += packs ? 0 : 1;
  }
  EXPECT_THAT(impossible, testing::AllOf(testing::Gt(200), testing::Lt(800)));
}

TEST(Packing, BoundsAGangThatIsTooLargeToSearch) {
  fit::Packing packing{.pods = {{{8}, 3000}, {{4}, 4001}}, .nodes = {{{8}, 5000, 3}}};
  EXPECT_TRUE(fit::CannotPack(packing));
  packing.pods[1].count = 4000;
  EXPECT_FALSE(fit::CannotPack(packing));
}

const StoredType& NodeType() { return *FindType(ClusterTypes(), "v1", "Node"); }

// Each label's value and each shape, with the names of its nodes.
std::map<std::string, Strings> Contents(const fit::NodeIndex& index) {
  std::map<std::string, Strings> contents;
  const auto add = [&](const std::string& title, const fit::NodeSet& nodes) {
    Strings& names = contents[title];
    for (const auto& [name, one] : index.names().by_value) {
      if (one.CountCommon(nodes) > 0) names.push_back(name);
    }
  };
  add("all", index.all());
  for (const auto& [key, group] : index.groups()) add(key, group.nodes);
  for (const auto& [key, label] : index.labels()) {
    add(key, label.nodes);
    for (const auto& [value, nodes] : label.by_value) add(fmt::format("{}={}", key, value), nodes);
  }
  return contents;
}

TEST(NodeIndex, IsTheSameWhetherItIsUpdatedOrMadeAfresh) {
  std::mt19937 random(2);
  Store store;
  for (int round = 0; round < 20; ++round) {
    for (int change = 0; change < 25; ++change) {
      const std::string name = fmt::format("n{}", random() % 150);
      const Json labels = {{fmt::format("key{}", random() % 3), std::to_string(random() % 4)}};
      store.Put(NodeType(), {{"metadata", {{"name", name}, {"labels", labels}}},
                             {"status", {{"allocatable", {{"cpu", random() % 3}}}}}});
      if (random() % 3 == 0) store.Remove({kNodes, {}, fmt::format("n{}", random() % 150)});
    }
    Store fresh;
    for (const auto& node : store.List(kNodes, {}).objects) fresh.Put(kNodes, node);
    ASSERT_EQ(Contents(*fit::NodeIndex::Of(store)), Contents(*fit::NodeIndex::Of(fresh))) << "round " << round;
  }
  EXPECT_GT(fit::NodeIndex::Of(store)->size(), 64);
  EXPECT_EQ(fit::NodeIndex::Of(store)->groups().size(), 3);
}

TEST(NodeIndex, IsNotMadeAgainForAHeartbeat) {
  Store store;
  const Json node =
      Yaml("{metadata: {name: a, resourceVersion: '1'}, status: {allocatable: {cpu: 1}, conditions: []}}");
  store.Put(NodeType(), node);
  const auto before = fit::NodeIndex::Of(store);
  store.Put(NodeType(),
            With(With(node, "/metadata/resourceVersion", "'2'"), "/status/conditions", "[{lastHeartbeatTime: now}]"));
  EXPECT_EQ(fit::NodeIndex::Of(store), before);
  store.Put(NodeType(), With(node, "/status/allocatable/cpu", "2"));
  EXPECT_NE(fit::NodeIndex::Of(store), before);
}

}  // namespace
}  // namespace jobgate::test
