#include "validate/cluster/placement/held_devices.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "base/text.h"
#include "kube/claims.h"

namespace jobgate::fit {
namespace {

uint64_t HashOfDevice(std::string_view driver, std::string_view pool, std::string_view device) {
  return HashText(device, HashText(" ", HashText(pool, HashText(" ", HashText(driver)))));
}

std::vector<uint64_t> DevicesHeldBy(const StoredObject& claim) {
  const Tree tree(claim.Read());
  std::vector<uint64_t> devices;
  for (const Field result : tree.root()["status"]["allocation"]["devices"]["results"].items()) {
    if (result["adminAccess"].is_true() || result["shareID"]) continue;
    devices.push_back(HashOfDevice(result["driver"].text(), result["pool"].text(), result["device"].text()));
  }
  return devices;
}

}  // namespace

std::shared_ptr<const HeldDevices> HeldDevices::Of(const Context& cluster) {
  return std::static_pointer_cast<const HeldDevices>(cluster.DigestOf(kDeviceClaims, Make));
}

std::shared_ptr<const Digest> HeldDevices::Make(const Listing& listing, const Digest* previous) {
  auto made = std::make_shared<HeldDevices>();
  std::span<const Claim> known;
  if (previous != nullptr) known = static_cast<const HeldDevices&>(*previous).claims_;
  const auto name_of = [](const StoredObject& object) { return std::tie(object.namespace_name, object.name); };
  auto next = known.begin();
  for (const auto& stored : listing.objects) {
    while (next != known.end() && name_of(*next->stored) < name_of(*stored)) ++next;
    made->claims_.push_back(next != known.end() && next->stored == stored ? *next
                                                                          : Claim{stored, DevicesHeldBy(*stored)});
    std::ranges::copy(made->claims_.back().devices, std::back_inserter(made->held_));
  }
  std::ranges::sort(made->held_);
  return made;
}

bool HeldDevices::Holds(std::string_view driver, std::string_view pool, std::string_view device) const {
  return std::ranges::binary_search(held_, HashOfDevice(driver, pool, device));
}

}  // namespace jobgate::fit
