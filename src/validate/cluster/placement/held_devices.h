#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "kube/context.h"

namespace jobgate::fit {

// Holds the devices that allocated ResourceClaims have to themselves.
class HeldDevices : public Digest {
 public:
  static std::shared_ptr<const HeldDevices> Of(const Context& cluster);

  bool empty() const { return held_.empty(); }
  bool Holds(std::string_view driver, std::string_view pool, std::string_view device) const;

 private:
  struct Claim {
    std::shared_ptr<const StoredObject> stored;
    std::vector<uint64_t> devices;
  };

  // Reads only the claims that have changed since `previous`.
  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* previous);

  std::vector<Claim> claims_;
  std::vector<uint64_t> held_;  // These hashes of the devices' names are in order.
};

}  // namespace jobgate::fit
