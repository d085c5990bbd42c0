#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kube/context.h"
#include "kube/resources.h"
#include "kube/selectors.h"

namespace jobgate::fit {

inline constexpr std::string_view kHostnameLabel = "kubernetes.io/hostname";

// Holds some of a cluster's nodes by their numbers in a NodeIndex. It takes one word for each 64 that it has any of.
class NodeSet {
 public:
  void Insert(uint32_t node);
  void Erase(uint32_t node);

  bool empty() const { return words_.empty(); }
  int64_t size() const;
  // The set must not be empty.
  uint32_t first() const;
  // Counts those that are in both, and stops once there are `enough`.
  int64_t CountCommon(const NodeSet& other, int64_t enough = INT64_MAX) const;

  NodeSet operator&(const NodeSet& other) const;
  NodeSet operator|(const NodeSet& other) const;
  NodeSet operator-(const NodeSet& other) const;

 private:
  struct Word {
    uint32_t index;
    uint64_t bits;
  };

  template <typename Operation>
  NodeSet Combine(const NodeSet& other, Operation operation) const;

  std::vector<Word> words_;  // They are in order, and none is zero.
};

// Describes nodes that are alike but for their labels.
struct NodeShape {
  ResourceList allocatable;
  ResourceList devices;               // This has the capacity where that is more, as while a device plugin restarts.
  std::vector<Taint> taints;          // These keep pods off, and are there to stay.
  std::vector<Taint> passing_taints;  // These come and go, as that of a cordon does.
  bool is_virtual = false;            // Its sizes are nominal.
};

// Groups all nodes by shape and indexes them by label, so that a review's cost depends on the shapes alone.
class NodeIndex : public Digest {
 public:
  struct Group {
    std::shared_ptr<const NodeShape> shape;
    NodeSet nodes;
  };
  struct Label {
    NodeSet nodes;
    std::map<std::string, NodeSet, std::less<>> by_value;

    const NodeSet& With(std::string_view value) const;
  };

  static std::shared_ptr<const NodeIndex> Of(const Context& cluster);

  bool complete() const { return complete_; }
  int64_t size() const { return std::ssize(objects_); }
  const NodeSet& all() const { return all_; }
  const std::map<std::string, Group>& groups() const { return groups_; }
  const std::map<std::string, Label, std::less<>>& labels() const { return labels_; }
  const Label& label(std::string_view key) const;
  // Returns the nodes' names as if they were a label's values.
  const Label& names() const { return names_; }
  // Returns what all nodes together offer of a resource.
  Quantity Allocatable(std::string_view resource) const;

 private:
  // Reads only the nodes that have changed since `previous`.
  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* previous);
  void Add(const StoredObject& stored);
  void Remove(const StoredObject& stored);

  bool complete_ = false;
  std::vector<std::shared_ptr<const StoredObject>> objects_;
  NodeSet all_;
  std::vector<uint32_t> unused_numbers_;
  uint32_t next_number_ = 0;
  std::map<std::string, Group> groups_;
  std::map<std::string, Label, std::less<>> labels_;
  Label names_;
};

}  // namespace jobgate::fit
