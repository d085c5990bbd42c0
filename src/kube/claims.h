#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "document/field.h"
#include "kube/context.h"

// Reads what a pod asks of Dynamic Resource Allocation, in resource.k8s.io/v1, v1beta2 or v1beta1.
namespace jobgate {

inline constexpr std::string_view kDeviceGroup = "resource.k8s.io";
inline constexpr std::string_view kDeviceClasses = "deviceclasses.resource.k8s.io";
inline constexpr std::string_view kClaimTemplates = "resourceclaimtemplates.resource.k8s.io";
inline constexpr std::string_view kDeviceClaims = "resourceclaims.resource.k8s.io";
inline constexpr std::string_view kResourceSlices = "resourceslices.resource.k8s.io";
inline constexpr std::string_view kDeviceTaintRules = "devicetaintrules.resource.k8s.io";
inline constexpr std::string_view kComputeDomains = "computedomains.resource.nvidia.com";

inline constexpr int64_t kMostDevicesInClaim = 32;

// Asks for devices of one class.
struct DeviceRequest {
  Field field;            // It holds the selectors, the tolerations and the capacity.
  std::string_view name;  // Only an alternative of firstAvailable has one.
  std::string_view device_class;
  bool all = false;              // It takes every device that matches, and needs at least one.
  std::optional<int64_t> count;  // This is 1 with `all`, and nothing if it or the mode cannot be read.
  bool admin_access = false;     // It reaches devices that others hold, and takes none from them.
};

struct ClaimRequest {
  std::string_view name;
  std::vector<DeviceRequest> alternatives;  // A pod gets the first that fits its node. `exactly` is a list of one.
};

// `devices` is the field of that name in a claim's spec.
std::vector<ClaimRequest> ReadRequests(const Field& devices);
// Returns that field of a ResourceClaim or a ResourceClaimTemplate.
Field DevicesOf(const Field& claim_or_template);

// One entry of a pod's resourceClaims, with what it refers to.
struct PodClaim {
  Field entry;
  Field reference;      // This is its resourceClaimName or its resourceClaimTemplateName.
  bool shared = false;  // It names a claim, which all pods share. From a template each pod gets its own.
  Field object;         // This is nowhere if it is absent or unknown.
  bool absent = false;
  std::vector<ClaimRequest> requests;
  std::shared_ptr<const void> owner;  // It keeps `object` alive.

  std::string_view kind() const { return shared ? "ResourceClaim" : "ResourceClaimTemplate"; }
  std::string_view resource() const { return shared ? kDeviceClaims : kClaimTemplates; }
};

// An entry that no container lists is allocated all the same. The only one that is left out is a template that
// NVIDIA's controller has yet to make for a ComputeDomain. With the status of a stored pod, a claim that was made for
// it stands in for its template, which may have changed since.
std::vector<PodClaim> ReadPodClaims(const Field& pod_spec, std::string_view namespace_name, const Context& context,
                                    const Field& pod_status = {});

// Returns the text of the CEL selectors of a DeviceRequest's field, or of a class's spec.
std::vector<std::string> ReadSelectors(const Field& holder);

// Return the value that a selector demands of `device.driver`, or of NVIDIA's MIG `profile`. They are empty unless a
// plain comparison, joined to the rest by `&&`, makes that certain.
std::string DemandedDriver(const std::vector<std::string>& selectors);
std::string DemandedMigProfile(const std::vector<std::string>& selectors);

// Holds all of a cluster's DeviceClasses.
class DeviceClasses : public Digest {
 public:
  struct Class {
    std::string name;
    std::vector<std::string> selectors;
    std::string driver;       // This is DemandedDriver.
    std::string mig_profile;  // This is DemandedMigProfile.
  };

  static std::shared_ptr<const DeviceClasses> Of(const Context& cluster);

  bool complete() const { return complete_; }
  const std::map<std::string, Class, std::less<>>& all() const { return by_name_; }
  // These return null if there is none.
  const Class* Find(std::string_view name) const;
  // Returns the class that can serve a container's request for this resource, on a node that does not offer it.
  const Class* Serving(std::string_view resource) const;

 private:
  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* previous);

  bool complete_ = false;
  std::map<std::string, Class, std::less<>> by_name_;
  std::map<std::string, std::string, std::less<>> by_resource_;
};

}  // namespace jobgate
