#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kube/context.h"
#include "kube/resources.h"

namespace jobgate::fit {

// Says what a pod takes of its node, and how it bears on other pods. The pods of one controller share one.
struct PodFootprint {
  // Returns a text that is the same only for footprints that are.
  std::string Key() const;

  std::string namespace_name;
  std::string owner;        // This is the likes of "Job/asr", or empty.
  bool stays = false;       // It is a DaemonSet's or the kubelet's own, so it is there as long as its node is.
  bool is_leaving = false;  // It is being deleted.
  ResourceList requests;
  std::map<std::string, std::string, std::less<>> labels;  // Those that IsLabelOfOnePod names are left out.
  std::vector<std::string> host_ports;                     // They are as HostPortKey words them.
  std::vector<std::string> claims;
  std::string avoids;  // This holds the terms of its required anti-affinity as JSON, or is empty.
};

bool IsLabelOfOnePod(std::string_view key);
std::string HostPortKey(int64_t number, const Field& port);

struct PlacedPod {
  std::string name;
  std::string node;
  std::shared_ptr<const PodFootprint> footprint;
};

// Whether the pod has a node, and has not ended.
bool HoldsANode(const Field& pod);
PodFootprint ReadFootprint(const Field& pod);

// Holds the pods that take room on nodes.
struct PlacedPods : Digest {
  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* previous);
  // Reads every namespace, or only this one if the others may not be read.
  static std::shared_ptr<const PlacedPods> Everywhere(const Context& cluster, std::string_view own_namespace);
  static std::shared_ptr<const PlacedPods> In(const Context& cluster, std::string_view namespace_name);

  std::map<std::string, std::vector<std::shared_ptr<const PlacedPod>>, std::less<>> by_node;
  bool complete = false;
};

}  // namespace jobgate::fit
