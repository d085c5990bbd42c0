#include "kube/store/store.h"

#include <gmock/gmock.h>

#include "base/failure.h"
#include "base/text.h"
#include "engine/catalog.h"
#include "kube/client/json_stream.h"
#include "kube/store/cluster_types.h"
#include "kube/store/review_view.h"
#include "kube/store/snapshot.h"
#include "validate/cluster/clusters.h"

namespace jobgate::test {
namespace {

constexpr StoredType kThing{{"example.com", "v1", "Thing", "things"}};
constexpr const char* kThings = "things.example.com";

Json Thing(const std::string& namespace_name, const std::string& name, size_t bytes = 0) {
  return {{"metadata", {{"namespace", namespace_name}, {"name", name}}}, {"data", std::string(bytes, 'x')}};
}

std::string Knowledge(const Context& context, const ObjectKey& key) {
  const Lookup lookup = context.Find(key);
  return lookup.object ? "found" : lookup.absent ? "absent" : "unknown";
}

TEST(Store, TellsAbsentFromUnknownInEachNamespace) {
  Store store;
  store.Put(kThing, Thing("a", "one"));
  store.Put(kThing, Thing("b", "one"));
  EXPECT_EQ(Knowledge(store, {kThings, "a", "two"}), "unknown");
  store.MarkComplete(kThings, "a");
  EXPECT_EQ(Knowledge(store, {kThings, "a", "two"}), "absent");
  EXPECT_EQ(Knowledge(store, {kThings, "b", "two"}), "unknown");
  EXPECT_EQ(store.List(kThings, "a").objects.size(), 1);
  EXPECT_TRUE(store.List(kThings, "a").complete);
  EXPECT_EQ(store.List(kThings, "").objects.size(), 2);
  EXPECT_FALSE(store.List(kThings, "").complete);
  store.Drop(kThings);
  EXPECT_EQ(Knowledge(store, {kThings, "a", "one"}), "unknown");
  EXPECT_EQ(store.bytes(), 0);
}

TEST(Store, KeepsAnObjectInLittleMoreThanItsText) {
  Json thing = Thing("a", "one");
  thing["args"] = Json::array_t(50'000, "");
  Store store;
  store.Put(kThing, thing);
  EXPECT_LT(store.bytes(), DumpJson(thing).size() + 1000);
}

TEST(Store, StaysWithinItsBoundAndLeavesRoomForOtherNamespaces) {
  constexpr size_t kBound = size_t{4} << 20;
  Store store({.max_bytes = kBound});
  store.MarkComplete(kThings);
  for (int i = 0; i < 300; ++i) store.Put(kThing, Thing("greedy", std::to_string(i), 10'000));
  EXPECT_LE(store.bytes(), kBound / 4);
  for (int i = 0; i < 40; ++i) store.Put(kThing, Thing(std::to_string(i), "large", 100'000));
  EXPECT_LE(store.bytes(), kBound / 2);
  EXPECT_TRUE(store.Put(kThing, Thing("modest", "one", 10'000)));
  EXPECT_EQ(store.SizeOf(kThings).objects + store.SizeOf(kThings).skipped, 341);

  for (const char* name : {"150", "299"}) EXPECT_EQ(Knowledge(store, {kThings, "greedy", name}), "unknown");
  EXPECT_FALSE(store.List(kThings, "greedy").complete);
  EXPECT_EQ(Knowledge(store, {kThings, "modest", "two"}), "absent");

  store.BeginList(kThings);
  store.Put(kThing, Thing("greedy", "0"));
  store.EndList(kThings);
  EXPECT_EQ(Knowledge(store, {kThings, "greedy", "299"}), "absent");
  EXPECT_EQ(store.SizeOf(kThings).skipped, 0);
  EXPECT_LT(store.bytes(), 1000);
}

TEST(Store, ForgetsAnObjectThatGrowsTooLarge) {
  Store store({.max_bytes = 40'000});
  store.MarkComplete(kThings);
  EXPECT_TRUE(store.Put(kThing, Thing("a", "one")));
  EXPECT_FALSE(store.Put(kThing, Thing("a", "one", 20'000)));
  EXPECT_EQ(Knowledge(store, {kThings, "a", "one"}), "unknown");
  store.Remove({kThings, "a", "one"});
  EXPECT_EQ(Knowledge(store, {kThings, "a", "one"}), "absent");
}

class CountingContext : public ForwardingContext {
 public:
  using ForwardingContext::ForwardingContext;

  Lookup Find(const ObjectKey& key) const override {
    ++asked[fmt::format("{} {}", key.resource, key.name)];
    return ForwardingContext::Find(key);
  }
  Listing List(std::string_view resource, std::string_view namespace_name) const override {
    ++asked[std::string(resource)];
    return ForwardingContext::List(resource, namespace_name);
  }

  mutable std::map<std::string, int> asked;
};

TEST(ReviewView, AsksEachQuestionOnceInAReview) {
  const TestCluster cluster(DumpJson(Example("clustertrainingruntime")) + "\n" + NodesYaml(1, "n", "cpu: 1"));
  const CountingContext counting(cluster);
  ReviewIn(counting, Gate("defaults: {env: {A: b}}"), Example("trainjob"));
  EXPECT_FALSE(counting.asked.empty());
  EXPECT_THAT(counting.asked, testing::Each(testing::Pair(testing::_, 1)));
}

TEST(ReviewView, DoesNotChangeWithItsStore) {
  Store store;
  store.Put(kThing, Thing("a", "one"));
  const ReviewView view(store);
  const auto seen = [&] {
    return Knowledge(view, {kThings, "a", "one"}) + std::to_string(view.List(kThings, "a").objects.size());
  };
  EXPECT_EQ(seen(), "found1");
  store.Drop(kThings);
  EXPECT_EQ(seen(), "found1");
}

TEST(ParseAnswer, ReadsWhateverAnApiServerCanStore) {
  const std::string deep = std::string(5000, '[') + R"("]\"[")" + std::string(5000, ']');
  const Json object = ParseAnswer(R"({"a":"[{","deep":)" + deep + R"(,"huge":100000000000000000000,"z":1})");
  EXPECT_EQ(object["a"], "[{");
  EXPECT_EQ(object["huge"], 1e20);
  EXPECT_EQ(ParseJson(DumpJson(object))["z"], 1);
  const std::string numbers =
      R"([-9223372036854775809 , 18446744073709551615, 0.100000000000000000000, 1e-0, "\\", "100000000000000000000,"])";
  EXPECT_EQ(DumpJson(ParseAnswer(numbers)), DumpJson(Json::parse(numbers)));
  EXPECT_THROW(ParseAnswer("{oops}"), Failure);
}

std::unique_ptr<Store> StoreOf(std::string_view text) {
  auto store = std::make_unique<Store>();
  ReadSnapshot(text, "s.yaml", LookedUpTypes(BuiltInCatalog()), *store);
  return store;
}

constexpr const char* kSnapshotHead = "apiVersion: jobgate.dev/v1alpha1\nkind: Snapshot\n";

TEST(Snapshot, IsCompleteOnlyWhereItSaysSo) {
  const auto store = StoreOf(std::string(kSnapshotHead) +
                             "complete: [nodes, namespaces, serviceaccounts, things]\nnamespaces: [a]\nitems: []");
  EXPECT_EQ(Knowledge(*store, {kNodes, "", "x"}), "absent");
  EXPECT_EQ(Knowledge(*store, {kServiceAccounts, "a", "x"}), "absent");
  EXPECT_EQ(Knowledge(*store, {kServiceAccounts, "b", "x"}), "unknown");
  EXPECT_EQ(Knowledge(*store, {kNamespaces, "", "b"}), "unknown");
  EXPECT_EQ(Knowledge(*store, {kVolumeClaims, "a", "x"}), "unknown");
}

TEST(Snapshot, CanBeAPlainList) {
  const auto store = StoreOf(R"(
{apiVersion: v1, kind: NodeList, items: [{metadata: {name: n1}}]}
---
{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: one, namespace: a}}]})");
  EXPECT_EQ(Knowledge(*store, {kNodes, "", "n1"}), "found");
  EXPECT_EQ(Knowledge(*store, {kNodes, "", "n2"}), "absent");
  EXPECT_EQ(Knowledge(*store, {kServiceAccounts, "a", "two"}), "absent");
  EXPECT_EQ(Knowledge(*store, {kServiceAccounts, "b", "two"}), "unknown");
  EXPECT_EQ(Knowledge(*store, {kPriorityClasses, "", "x"}), "unknown");
}

TEST(Snapshot, ThatIsBrokenIsAnErrorWithItsLine) {
  const std::string head = kSnapshotHead;
  const std::pair<std::string, const char*> cases[] = {
      {"", "s.yaml:1: the snapshot is empty"},
      {"just text", "s.yaml:1: expected a Snapshot or Kubernetes objects"},
      {head + "items:\n\t- x", "s.yaml:4: "},
      {head + "complete: [nodes]", "s.yaml:1: the Snapshot has no items"},
      {head + "complet: [nodes]\nitems: []",
       "s.yaml:3: complet: a Snapshot has no such field; did you mean \"complete\"?"},
      {head + "items: []\ncomplete: nodes", "s.yaml:4: complete: must be a list of names"},
      {head + "items:\n- {apiVersion: v1, kind: Pod}\n- {apiVersion: v1, kind: Node}",
       "s.yaml:5: items[1]: this Node has no metadata.name"},
      {head + "items:\n- apiVersion: v1\n  kind: Node\n  metadata: {name: a}\n  status: {capacity: {cpu: many}}",
       "s.yaml:7: items[0].status.capacity.cpu: must be a quantity"},
      {"apiVersion: v1\nkind: Node\nmetadata: {name: a, labels: {spot: true}}",
       "s.yaml:3: metadata.labels.spot: must be text"},
      {head + "items:\n- {metadata: {name: a}}", "s.yaml:4: items[0]: an object needs an apiVersion and a kind"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT([&text = text] { StoreOf(text); }, testing::ThrowsMessage<Failure>(testing::StartsWith(message)));
  }
}

}  // namespace
}  // namespace jobgate::test
