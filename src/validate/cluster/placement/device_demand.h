#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kube/claims.h"
#include "kube/selectors.h"
#include "validate/cluster/placement/device_matching.h"

// Says what one node's devices can do for one pod's claims.
namespace jobgate::fit {

// Holds the claims of one pod, with the parts of all of them in lists that others refer to by number.
struct DeviceDemand {
  struct Alternative {
    DeviceRequest request;
    int64_t count = 0;  // A request whose count cannot be read is no part of a demand.
    size_t device_class = 0;
    std::vector<size_t> constraints;
  };
  struct Constraint {
    std::string_view attribute;
    bool distinct = false;  // It is distinctAttribute, and not matchAttribute.
  };
  struct Claim {
    bool shared = false;
    std::vector<std::vector<size_t>> requests;  // Each is a list of alternatives.
    std::vector<size_t> constraints;
  };

  // `devices` is that field of the claim's spec, or nowhere. Returns false if a class is missing, or if some of it
  // cannot be read or is too large.
  bool Add(bool shared, const std::vector<ClaimRequest>& requests, const Field& devices, const DeviceClasses& known);

  std::vector<const DeviceClasses::Class*> classes;
  std::vector<Alternative> alternatives;
  std::vector<Constraint> constraints;
  std::vector<Claim> claims;
  std::string text;  // Two demands with the same text get the same devices.
};

// Holds those of a node's devices that are of a demand's classes.
struct NodeDevices {
  struct Device {
    size_t slice = 0;
    std::string name;
    std::vector<Taint> taints;
    std::vector<std::string> values;  // For each constraint. It is empty if the device lacks the attribute.
  };

  std::vector<Device> devices;
  std::vector<DeviceMask> of_class;
  std::vector<DeviceMask> of_alternative;  // These pass its selectors.
  DeviceMask shareable;                    // Several claims may each have a part of these.
  std::string error;                       // A selector asks some device for an attribute that it lacks.
  bool aborts = false;                     // The scheduler meets that device before it has enough.
  bool unknown = false;
};

// Says why a node cannot serve even one pod. Of two, the greater is nearer to fitting.
struct DeviceShortage {
  enum class Reason { kNone, kNoneOfClass, kTooFew, kTainted, kHeld, kConstraint, kAboveLimit, kTogether };

  auto operator<=>(const DeviceShortage& other) const = default;

  size_t request = 0;  // The node has enough for so many of the requests.
  Reason reason = Reason::kNone;
  int64_t has = 0;
  size_t alternative = 0;
  std::string detail;  // This is the taint, or the attribute.
  size_t claim = 0;
};

struct DeviceOutcome {
  bool operator==(const DeviceOutcome& other) const = default;

  int64_t pods = kAnyNumberOfPods;
  DeviceShortage shortage;
  std::vector<bool> has_class;
  std::vector<int64_t> free_of_class;  // These two are empty if they are no bound.
  std::vector<int64_t> free_of_alternative;
  std::string error;
  bool aborts = false;
};

// Says what the node's own state adds to its slices.
struct DeviceState {
  DeviceMask held;
  std::vector<std::pair<Taint, DeviceMask>> taints;  // DeviceTaintRules set these.
  bool at_its_best = false;
  bool ignores_taints = false;
};

// `assumed` has a flag for each alternative that devices elsewhere may satisfy. Adds the work to `cost`.
DeviceOutcome Allocate(const DeviceDemand& demand, const NodeDevices& node, const DeviceState& state,
                       const std::vector<bool>& assumed, int64_t& cost);

}  // namespace jobgate::fit
