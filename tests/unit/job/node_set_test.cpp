#include "job/plan/node_set.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <iterator>
#include <set>

namespace jobgate::test {
namespace {

using NodeNumbers = std::set<uint32_t>;

fit::NodeSet SetOf(const NodeNumbers& numbers) {
  fit::NodeSet nodes;
  for (const uint32_t number : numbers) nodes.Insert(number);
  return nodes;
}

std::pair<fit::NodeSet, NodeNumbers> AnyNodes() {
  const auto number = rc::gen::resize(100, rc::gen::inRange<uint32_t>(0, 400));
  const uint32_t first = *number;
  const uint32_t count = *rc::gen::element(0U, 1U, 64U, 130U);
  std::pair<fit::NodeSet, NodeNumbers> both{fit::NodeSet::Range(first, count), {}};
  for (uint32_t at = first; at < first + count; ++at) both.second.insert(at);
  for (int left = *rc::gen::inRange(0, 6); left > 0; --left) {
    const uint32_t added = *number;
    both.first.Insert(added);
    both.second.insert(added);
    const uint32_t erased = *rc::gen::element(*number, *number, *both.second.begin(), *both.second.rbegin());
    both.first.Erase(erased);
    both.second.erase(erased);
  }
  return both;
}

TEST(NodeSet, IsASet) {
  EXPECT_TRUE(rc::check([] {
    const auto [one, ones] = AnyNodes();
    const auto [other, others] = AnyNodes();
    NodeNumbers visited;
    one.ForEach([&](uint32_t number) { visited.insert(number); });
    RC_ASSERT(visited == ones);
    RC_ASSERT(one.size() == std::ssize(ones));
    RC_ASSERT(one.empty() == ones.empty());
    if (!ones.empty()) RC_ASSERT(one.first() == *ones.begin());
    NodeNumbers both;
    NodeNumbers either = others;
    NodeNumbers rest;
    for (const uint32_t number : ones) {
      RC_ASSERT(other.contains(number) == others.contains(number));
      (others.contains(number) ? both : rest).insert(number);
      either.insert(number);
    }
    RC_ASSERT((one & other) == SetOf(both));
    RC_ASSERT((one | other) == SetOf(either));
    RC_ASSERT((one - other) == SetOf(rest));
    RC_ASSERT(one.CountCommon(other) == std::ssize(both));
  }));
}

}  // namespace
}  // namespace jobgate::test
