#pragma once

#include <map>

#include "job/plan/node_index.h"
#include "job/plan/placed_pods.h"
#include "queues/kueue/route.h"

// Kueue's topology-aware scheduling: whether the racks, blocks or the like of a flavor hold a pod set.
namespace jobgate::kueue {

struct DomainView {
  // At its best every node is ready and has all its devices, and only the pods that stay take room on it.
  bool at_its_best = true;
  const PlacedPods* pods = nullptr;  // With none, the nodes are empty.
};

struct DomainMisfit {
  Field field;
  std::string message;
  std::string fix;
  bool is_certain = true;
  int64_t pods = 0;
};

// Tries each pod set on each flavor of one resource group that suits it. What cannot be told is taken to fit.
class DomainSearch {
 public:
  DomainSearch(const Route& route, const ResourceGroup& group, const DomainView& view = {});

  // Says whether Kueue places any pod set here, and all that it goes by is known.
  bool is_settled() const { return tried_ && !has_gaps_; }
  // Returns the nodes of the flavors that were tried.
  const NodeSet& nodes() const { return nodes_; }

  bool Fits(const PodSet& set, const Flavor& flavor) const { return !misfits_.contains({&set, &flavor}); }
  // These return null if there is none. The first is of a pod set that no flavor holds.
  const DomainMisfit* MisfitInEveryFlavor() const { return everywhere_ ? &*everywhere_ : nullptr; }
  const DomainMisfit* AnyMisfit() const { return misfits_.empty() ? nullptr : &misfits_.begin()->second; }

 private:
  std::map<std::pair<const PodSet*, const Flavor*>, DomainMisfit> misfits_;
  std::optional<DomainMisfit> everywhere_;
  NodeSet nodes_;
  bool tried_ = false;
  bool has_gaps_ = false;
};

}  // namespace jobgate::kueue
