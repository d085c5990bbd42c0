#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kube/context.h"

namespace jobgate {

// Holds a gang scheduler's Queues by their parents, which `spec.parent` or `spec.parentQueue` names.
class QueueTree : public Digest {
 public:
  // No real tree is deeper, so a walk that gets this far has met a cycle.
  static constexpr size_t kDeepest = 16;

  static std::shared_ptr<const QueueTree> Of(const Context& cluster, std::string_view resource);

  const std::vector<std::string>& ChildrenOf(std::string_view queue) const;
  // Returns the queue and all that are below it.
  std::vector<std::string> Subtree(std::string_view queue) const;

 private:
  struct Entry {
    std::shared_ptr<const StoredObject> object;
    std::string parent;
  };

  // A Queue's status changes with each job, so it reads only those that have changed since `previous`.
  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* previous);

  std::vector<Entry> entries_;  // They are in the order of their names.
  std::map<std::string, std::vector<std::string>, std::less<>> children_;
};

}  // namespace jobgate
