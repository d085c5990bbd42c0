#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

namespace jobgate::fit {

// Has a bit for each device of one node.
inline constexpr size_t kMostNodeDevices = 256;
using DeviceMask = std::bitset<kMostNodeDevices>;

struct DeviceNeed {
  DeviceMask among;
  int64_t count = 0;
};
// One way to satisfy some claims. No device may meet two needs.
using DevicePlan = std::vector<DeviceNeed>;

inline constexpr int64_t kAnyNumberOfPods = INT32_MAX;

// Returns how many pods one node can serve, if it must meet one plan of `once`, and one of `each` for every pod. It
// tries all orders, which the scheduler does not. Where that takes too long it returns a bound that is not too low.
// Adds the work to `cost`.
int64_t CountServedPods(const std::vector<DevicePlan>& once, const std::vector<DevicePlan>& each, int64_t& cost);

}  // namespace jobgate::fit
