#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kube/context.h"
#include "kube/resources.h"

namespace jobgate::fit {

// Says what a pod takes of its node, and how it bears on other pods. The pods of one controller share one.
struct PodFootprint {
  // Returns a text that two footprints share only if they are equal.
  std::string Key() const;

  std::string namespace_name;
  std::string owner;        // It looks like "Job/asr", or is empty.
  bool stays = false;       // It is a DaemonSet's or the kubelet's own, so it is there as long as its node is.
  bool is_leaving = false;  // It is being deleted.
  ResourceList requests;
  std::map<std::string, std::string, std::less<>> labels;  // Those that IsLabelOfOnePod names are left out.
  std::vector<std::string> host_ports;                     // HostPortKey makes these.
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

  // Finds pods without a walk over all of them.
  struct Index {
    using Alike = std::vector<const PlacedPod*>;  // They have one footprint.
    std::vector<Alike> all;
    std::vector<Alike> averse;  // These have an anti-affinity.
    std::unordered_multimap<std::string_view, const PlacedPod*> by_name;
  };
  const Index& index() const;
  // Returns null if that pod has no node.
  const PlacedPod* Find(std::string_view namespace_name, std::string_view name) const;

  // Keeps what `make` works out from all the pods, so that the next job need not. `key` must name the result's type,
  // and all else that it depends on.
  template <typename Make>
  auto Remember(const std::string& key, const Make& make) const {
    using Result = const decltype(make());
    return std::static_pointer_cast<Result>(Recall(key, [&] { return std::make_shared<Result>(make()); }));
  }

  // Neither may change once the functions above are in use.
  std::map<std::string, std::vector<std::shared_ptr<const PlacedPod>>, std::less<>> by_node;
  bool complete = false;
  // The pods of the jobs that do no work until their other pods have a node too, with the pods that stay. It is null
  // unless there are several such jobs.
  std::shared_ptr<const PlacedPods> of_partial_gangs;

 private:
  std::shared_ptr<const void> Recall(const std::string& key,
                                     const std::function<std::shared_ptr<const void>()>& make) const;

  mutable std::once_flag indexed_;
  mutable Index index_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<const void>> remembered_;
};

}  // namespace jobgate::fit
