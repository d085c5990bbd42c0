#include "kube/resources.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <map>

#include "base/budget.h"
#include "base/text.h"
#include "kube/pod.h"

namespace jobgate::test {
namespace {

using PlainAmounts = std::map<std::string, int64_t>;

std::pair<ResourceList, PlainAmounts> AnyResources() {
  std::pair<ResourceList, PlainAmounts> both;
  for (int left = *rc::gen::inRange(0, 8); left > 0; --left) {
    const auto name = *rc::gen::element<std::string>("", "cpu", "cpus", "memory", "a/b", "nvidia.com/gpu", "\xC3\xA9");
    const auto amount = *rc::gen::inRange<int64_t>(0, 9);
    both.first.Set(name, Quantity(amount));
    both.second[name] = amount;
  }
  return both;
}

TEST(ResourceList, ChangesAsAMapWould) {
  EXPECT_TRUE(rc::check([] {
    auto [list, model] = AnyResources();
    const auto [other, others] = AnyResources();
    const int change = *rc::gen::inRange(0, 4);
    if (change == 0) list.Add(other, 3);
    if (change == 1) list.Raise(other);
    if (change == 2) list.Fill(other);
    for (const auto& [name, amount] : others) {
      if (change == 0) model[name] += 3 * amount;
      if (change == 1) model[name] = std::max(model[name], amount);
      if (change == 2) model.emplace(name, amount);
      if (change == 3) model.erase(name);
      if (change == 3) list.Erase(name);
    }
    RC_ASSERT(list.size() == model.size());
    auto entry = list.begin();
    for (const auto& [name, amount] : model) {
      RC_ASSERT((entry++)->first == name);
      RC_ASSERT(list.Find(name) == std::optional(Quantity(amount)));
    }
  }));
}

// The Budget is charged for each name that has to move.
TEST(ResourceList, SumsAPodOfManyResourcesInLinearTime) {
  constexpr int kContainers = 7000;
  for (const char* list : {"containers", "initContainers"}) {
    Json spec;
    for (int i = kContainers; i > 0; --i) {
      const Json requests = {{fmt::format("example.com/r{:05}", i), i}, {"cpu", 2}};
      spec[list].push_back({{"resources", {{"requests", requests}}}});
    }
    const Tree tree(spec);
    const PodSpec pod(tree.root());
    const Budget budget;
    const ResourceList requests = PodRequests(pod);
    EXPECT_LT(Budget::Spent(), Budget::kHeavy);
    EXPECT_EQ(requests.size(), kContainers + 1U);
    EXPECT_EQ(requests["example.com/r00042"], Quantity(42));
    EXPECT_EQ(requests["cpu"], Quantity(spec.contains("containers") ? 2 * kContainers : 2));
  }
}

}  // namespace
}  // namespace jobgate::test
