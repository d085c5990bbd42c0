#pragma once

#include <map>
#include <memory>
#include <vector>

#include "job/plan/node_index.h"
#include "validate/cluster/placement/device_demand.h"

namespace jobgate::fit {

// Says what each of a cluster's nodes can do for one demand. It is worked out once, and kept until a slice or a node
// changes, so a review pays only for looking it up.
struct DeviceSurvey : Digest {
  struct Group {
    DeviceOutcome outcome;
    NodeSet nodes;
  };
  // Describes the devices for an alternative whose class has none but those that belong to no one node.
  struct Remote {
    int64_t devices = 0;  // This is kAnyNumberOfPods if claims can share them.
    NodeSet reach;
  };
  struct Options {
    bool at_its_best = false;
    bool ignores_taints = false;
    bool with_claims = false;  // Allocated claims hold their devices.
    // A class serves this resource. The nodes that offer it themselves need no device, and are left out.
    std::string_view resource;
  };

  // Returns null if the slices or the nodes are not all known.
  static std::shared_ptr<const DeviceSurvey> Of(const DeviceDemand& demand, const Context& cluster,
                                                const Options& options);

  std::vector<Group> groups;        // Of a node that is in none, nothing is known.
  std::vector<bool> assumed;        // For each alternative, whether devices that belong to no one node may satisfy it.
  std::map<size_t, Remote> remote;  // It is by alternative.
  std::vector<std::weak_ptr<const Digest>> inputs;
};

}  // namespace jobgate::fit
