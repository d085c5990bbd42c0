#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/context.h"
#include "kube/resources.h"

// Who holds what a queued job waits for.
namespace jobgate {

struct QuotaHolder {
  // Names a Workload or a PodGroup by the job that owns it.
  static QuotaHolder Of(const Field& group);

  std::string namespace_name;
  std::string name;  // This is the likes of "Job/asr".
  Quantity amount;   // It is zero if it is not known.
};

// Who will read the names.
struct HolderAudience {
  std::string_view own_namespace;
  bool may_name_others = false;

  std::string NameOf(const QuotaHolder& holder) const;
};

// Returns the likes of "Job/a (8 GPUs), Job/b in vision (4 GPUs) and 3 jobs of other namespaces", the largest first. It
// is empty if there are none. `unseen` more are known only by their number.
std::string WordHolders(std::vector<QuotaHolder> holders, int64_t unseen, std::string_view resource,
                        const HolderAudience& audience);

// Returns a digest of every namespace's objects, or of one's if the others may not be read.
template <typename Made>
std::shared_ptr<const Made> DigestOfReadable(const Context& cluster, std::string_view resource,
                                             std::string_view own_namespace, Digest::Maker make) {
  auto all = std::static_pointer_cast<const Made>(cluster.DigestOf(resource, make));
  if (all->complete) return all;
  cluster.List(resource, own_namespace);
  return std::static_pointer_cast<const Made>(cluster.DigestOf(resource, make));
}

// Holds a gang scheduler's PodGroups that have some of their queue's share.
struct GangsByQueue : Digest {
  // Returns what a PodGroup holds, or nothing if it only waits.
  using Reader = std::optional<ResourceList> (*)(const Field& group);
  struct Gang {
    QuotaHolder holder;
    std::string uid;
    ResourceList held;
  };

  template <Reader kRead>
  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* /*previous*/) {
    return MakeWith(kRead, listing);
  }
  static std::shared_ptr<const Digest> MakeWith(Reader read, const Listing& listing);

  // Returns those in `queues` that hold some of a resource, or may. It leaves out the group that has `own_uid`.
  std::vector<QuotaHolder> HoldersOf(const std::vector<std::string>& queues, std::string_view resource,
                                     std::string_view own_uid) const;

  std::map<std::string, std::vector<Gang>, std::less<>> gangs;
  bool complete = false;
};

}  // namespace jobgate
