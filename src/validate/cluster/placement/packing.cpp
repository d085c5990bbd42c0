#include "validate/cluster/placement/packing.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kube/quantity.h"

namespace jobgate::fit {
namespace {

using PackSize = std::vector<int64_t>;

constexpr int64_t kManyPods = int64_t{1} << 40;

int64_t TimesWithin(const PackSize& pod, const PackSize& room) {
  int64_t times = kManyPods;
  for (size_t i = 0; i < pod.size(); ++i) {
    if (pod[i] > 0) times = std::min(times, room[i] / pod[i]);
  }
  return times;
}

bool Takes(const Packing::Nodes& nodes, size_t pods) { return (nodes.takes >> pods & 1U) != 0; }

// Each pod that is at least as large as `unit` takes up as many units as it holds.
bool BreaksUnitBound(const Packing& packing, const PackSize& unit) {
  int64_t needed = 0;
  uint32_t counted = 0;
  for (size_t i = 0; i < packing.pods.size(); ++i) {
    const int64_t units = TimesWithin(unit, packing.pods[i].size);
    if (units == 0 || units == kManyPods) continue;
    needed = SaturatingAdd(needed, SaturatingMultiply(units, packing.pods[i].count));
    counted |= 1U << i;
  }
  int64_t offered = 0;
  for (const Packing::Nodes& nodes : packing.nodes) {
    const int64_t units = TimesWithin(unit, nodes.size);
    if ((nodes.takes & counted) == 0) continue;
    if (units == kManyPods) return false;
    offered = SaturatingAdd(offered, SaturatingMultiply(units, nodes.count));
  }
  return needed > offered;
}

bool BreaksABound(const Packing& packing) {
  for (const Packing::Pods& pods : packing.pods) {
    if (BreaksUnitBound(packing, pods.size)) return true;
    for (size_t i = 0; i < pods.size.size(); ++i) {
      PackSize unit(pods.size.size());
      unit[i] = pods.size[i];
      if (unit[i] > 0 && BreaksUnitBound(packing, unit)) return true;
    }
  }
  return false;
}

// Fills one node after another. For each choice of how many pods of the other sizes are placed, it keeps the most
// pods of the commonest size that fit beside them.
class ExactSearch {
 public:
  explicit ExactSearch(const Packing& packing) : packing_(packing), others_(packing.pods.size()) {
    std::iota(others_.begin(), others_.end(), 0);
    std::ranges::sort(others_, {}, [&](size_t i) { return packing.pods[i].count; });
    commonest_ = others_.back();
    others_.pop_back();
    for (const size_t i : others_) states_ = SaturatingMultiply(states_, SaturatingAdd(packing.pods[i].count, 1));
  }

  bool ProvesImpossible() {
    constexpr int64_t kMostStates = 1024;
    if (states_ > kMostStates) return false;
    int64_t other_pods = 0;
    for (const size_t i : others_) other_pods += packing_.pods[i].count;
    std::vector<int64_t> best(static_cast<size_t>(states_), -1);
    best[0] = 0;
    int64_t elsewhere = 0;
    for (const Packing::Nodes& nodes : packing_.nodes) {
      std::vector<Filling> fillings;
      Enumerate(nodes, 0, nodes.size, {}, fillings);
      // No more nodes than this can hold any of the others.
      const int64_t shared = std::min(nodes.count, other_pods);
      elsewhere = SaturatingAdd(elsewhere, SaturatingMultiply(nodes.count - shared, fillings.front().commonest));
      steps_ += shared * states_ * std::ssize(fillings);
      if (steps_ > kMostSteps) return false;
      for (int64_t i = 0; i < shared; ++i) best = WithNode(best, fillings);
      if (best.back() >= 0 && SaturatingAdd(best.back(), elsewhere) >= packing_.pods[commonest_].count) return false;
    }
    return true;
  }

  int64_t steps() const { return steps_; }

 private:
  struct Filling {
    std::vector<int64_t> others;
    int64_t commonest = 0;
  };

  void Enumerate(const Packing::Nodes& nodes, size_t next, PackSize room, Filling filling,
                 std::vector<Filling>& all) const {
    if (next == others_.size()) {
      const Packing::Pods& pods = packing_.pods[commonest_];
      filling.commonest = Takes(nodes, commonest_) ? std::min(TimesWithin(pods.size, room), pods.count) : 0;
      return all.push_back(std::move(filling));
    }
    const Packing::Pods& pods = packing_.pods[others_[next]];
    const int64_t most = Takes(nodes, others_[next]) ? std::min(TimesWithin(pods.size, room), pods.count) : 0;
    for (filling.others.push_back(0);; ++filling.others.back()) {
      Enumerate(nodes, next + 1, room, filling, all);
      if (filling.others.back() == most) return;
      for (size_t i = 0; i < room.size(); ++i) room[i] -= pods.size[i];
    }
  }

  // A state counts the others in mixed radix. More than are needed count as just enough.
  size_t StateAfter(size_t state, const Filling& filling) const {
    size_t after = 0;
    size_t weight = 1;
    for (size_t i = 0; i < others_.size(); ++i) {
      const auto count = static_cast<size_t>(packing_.pods[others_[i]].count);
      after += weight * std::min(count, state / weight % (count + 1) + static_cast<size_t>(filling.others[i]));
      weight *= count + 1;
    }
    return after;
  }

  std::vector<int64_t> WithNode(const std::vector<int64_t>& before, const std::vector<Filling>& fillings) const {
    std::vector<int64_t> after = before;
    for (size_t state = 0; state < before.size(); ++state) {
      if (before[state] < 0) continue;
      for (const Filling& filling : fillings) {
        int64_t& best = after[StateAfter(state, filling)];
        best = std::max(best, SaturatingAdd(before[state], filling.commonest));
      }
    }
    return after;
  }

  static constexpr int64_t kMostSteps = 200'000;

  const Packing& packing_;
  std::vector<size_t> others_;
  size_t commonest_ = 0;
  int64_t states_ = 1;
  int64_t steps_ = 0;
};

}  // namespace

bool CannotPack(const Packing& packing, int64_t* steps) {
  if (packing.pods.empty()) return false;
  if (BreaksABound(packing)) return true;
  ExactSearch search(packing);
  const bool is_impossible = search.ProvesImpossible();
  if (steps != nullptr) *steps += search.steps();
  return is_impossible;
}

}  // namespace jobgate::fit
