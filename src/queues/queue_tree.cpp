#include "queues/queue_tree.h"

#include <algorithm>

#include "document/field.h"

namespace jobgate {

std::shared_ptr<const QueueTree> QueueTree::Of(const Context& cluster, std::string_view resource) {
  return std::static_pointer_cast<const QueueTree>(cluster.DigestOf(resource, Make));
}

const std::vector<std::string>& QueueTree::ChildrenOf(std::string_view queue) const {
  static const std::vector<std::string> kNone;
  const auto found = children_.find(queue);
  return found == children_.end() ? kNone : found->second;
}

std::vector<std::string> QueueTree::Subtree(std::string_view queue) const {
  std::vector<std::string> queues = {std::string(queue)};
  // Each queue has one parent, so only the first can be met again.
  for (size_t next = 0; next < queues.size(); ++next) {
    for (const std::string& child : ChildrenOf(queues[next])) {
      if (child != queue) queues.push_back(child);
    }
  }
  return queues;
}

std::shared_ptr<const Digest> QueueTree::Make(const Listing& listing, const Digest* previous) {
  const auto* last = dynamic_cast<const QueueTree*>(previous);
  const auto read_parent = [last](const std::shared_ptr<const StoredObject>& stored) {
    if (last != nullptr) {
      const auto name_of = [](const Entry& entry) { return std::string_view(entry.object->name); };
      const auto known = std::ranges::lower_bound(last->entries_, std::string_view(stored->name), {}, name_of);
      if (known != last->entries_.end() && known->object == stored) return known->parent;
    }
    const Tree tree(stored->Read());
    const Field spec = tree.root()["spec"];
    return std::string(spec[spec["parent"] ? "parent" : "parentQueue"].text());
  };
  const auto made = std::make_shared<QueueTree>();
  for (const auto& stored : listing.objects) {
    const Entry& entry = made->entries_.emplace_back(Entry{stored, read_parent(stored)});
    made->children_[entry.parent].push_back(stored->name);
  }
  return made;
}

}  // namespace jobgate
