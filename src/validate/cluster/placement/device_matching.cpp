#include "validate/cluster/placement/device_matching.h"

#include <algorithm>
#include <array>
#include <memory>

namespace jobgate::fit {
namespace {

class DeviceSearch {
 public:
  DeviceSearch(const std::vector<DevicePlan>& once, const std::vector<DevicePlan>& each) : once_(once), each_(each) {
    DeviceMask wanted;
    int64_t least = INT64_MAX;
    for (const DevicePlan& plan : each) {
      int64_t devices = 0;
      for (const DeviceNeed& need : plan) {
        wanted |= need.among;
        devices += need.count;
      }
      least = std::min(least, devices);
    }
    bound_ = least == 0 ? kAnyNumberOfPods : static_cast<int64_t>(wanted.count()) / least;
    for (const DevicePlan& plan : once) {
      for (const DeviceNeed& need : plan) wanted |= need.among;
    }
    for (size_t device = 0; device < kMostNodeDevices; ++device) {
      if (wanted[device]) devices_.push_back(device);
    }
  }

  int64_t Run() {
    for (const DevicePlan& plan : once_) {
      Holders holders{};
      if (bound_ == 0 || IsOver() || !Meet(plan, holders)) continue;
      if (bound_ == kAnyNumberOfPods) return bound_;
      AddPods(holders, 0, 0);
    }
    return steps_ > kMostSteps ? bound_ : best_;
  }

  int64_t steps() const { return steps_; }

 private:
  // For each device, the set from which its holder may take another. It is null if the device is free.
  using Holders = std::array<const DeviceMask*, kMostNodeDevices>;

  bool IsOver() const { return best_ == bound_ || steps_ > kMostSteps; }

  // Takes a free device, or one whose holder can move to another.
  bool Take(const DeviceMask& among, Holders& holders, DeviceMask& seen) {
    steps_ += std::ssize(devices_);
    for (const bool wants_free : {true, false}) {
      for (const size_t device : devices_) {
        if (!among[device] || seen[device] || wants_free != (holders[device] == nullptr)) continue;
        seen.set(device);
        if (!wants_free && (holders[device] == &among || !Take(*holders[device], holders, seen))) continue;
        holders[device] = &among;
        return true;
      }
    }
    return false;
  }

  bool Meet(const DevicePlan& plan, Holders& holders) {
    for (const DeviceNeed& need : plan) {
      for (int64_t i = 0; i < need.count; ++i) {
        DeviceMask seen;
        if (steps_ > kMostSteps || !Take(need.among, holders, seen)) return false;
      }
    }
    return true;
  }

  // The pods are alike, so their plans can be taken in order.
  void AddPods(const Holders& holders, size_t first_plan, int64_t pods) {
    best_ = std::max(best_, pods);
    for (size_t i = first_plan; i < each_.size() && !IsOver(); ++i) {
      // A node may serve hundreds of pods, which is too deep for copies on the stack.
      const auto more = std::make_unique<Holders>(holders);
      if (Meet(each_[i], *more)) AddPods(*more, i, pods + 1);
    }
  }

  static constexpr int64_t kMostSteps = 200'000;

  const std::vector<DevicePlan>& once_;
  const std::vector<DevicePlan>& each_;
  std::vector<size_t> devices_;
  int64_t bound_ = 0;
  int64_t best_ = 0;
  int64_t steps_ = 0;
};

}  // namespace

int64_t CountServedPods(const std::vector<DevicePlan>& once, const std::vector<DevicePlan>& each, int64_t& cost) {
  DeviceSearch search(once, each);
  const int64_t pods = search.Run();
  constexpr int64_t kStepsPerCost = 8;
  cost += search.steps() / kStepsPerCost;
  return pods;
}

}  // namespace jobgate::fit
