#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "document/field.h"
#include "kube/context.h"

namespace jobgate {

// Returns where a slice's device keeps all but its name. In v1beta1 that is one level down.
inline Field DeviceFields(const Field& device) { return device["basic"] ? device["basic"] : device; }

// Describes one ResourceSlice. Its devices stay in the store's text, which is read again only for a slice that is
// unlike all before it. Hashes tell that, so a question about 5,000 nodes of three models reads three slices.
struct SliceOutline {
  // Returns a hash of what all of its devices have for the attribute or capacity whose key has this hash.
  uint64_t Column(uint64_t key_hash) const;

  std::shared_ptr<const StoredObject> stored;
  std::string driver;
  std::string pool;
  std::string node;  // This is empty if several nodes may reach the devices.
  int64_t generation = 0;
  int64_t slices_in_pool = 0;
  int64_t devices = 0;
  uint64_t form = 0;   // It hashes the driver, the taints and the keys of the attributes, but not their values.
  uint64_t names = 0;  // It hashes the names of the devices.
  std::vector<std::pair<uint64_t, uint64_t>> columns;
};

// Holds the ResourceSlices that are in force, by node. Threads may share it.
class DeviceIndex : public Digest {
 public:
  struct Node {
    std::vector<const SliceOutline*> slices;
    bool partial = false;  // A driver has yet to publish some of a pool's slices.
  };

  static std::shared_ptr<const DeviceIndex> Of(const Context& cluster);

  bool complete() const { return complete_; }
  const std::map<std::string_view, Node>& nodes() const { return nodes_; }
  // Holds the devices that belong to no one node, such as those on a network.
  const Node& unattached() const { return unattached_; }
  // Returns the most devices that one node can reach of a driver, or of all if that is empty. It is 0 if unknown.
  int64_t MostOnOneNode(std::string_view driver) const;

  // These keep what others work out from the slices, for as long as no slice changes. There is room for only so much.
  std::shared_ptr<const Digest> Recall(const std::string& question) const;
  void Remember(std::string question, std::shared_ptr<const Digest> answer) const;

 private:
  // Reads only the slices that have changed since `previous`.
  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* previous);
  void Arrange();

  bool complete_ = false;
  std::vector<std::shared_ptr<const SliceOutline>> slices_;  // They are in the order of their names.
  std::map<std::string_view, Node> nodes_;
  Node unattached_;
  std::map<std::string_view, int64_t> most_by_driver_;

  mutable std::mutex mutex_;  // It guards the next two.
  mutable std::map<std::string, std::shared_ptr<const Digest>> answers_;
  mutable size_t answer_bytes_ = 0;
};

}  // namespace jobgate
