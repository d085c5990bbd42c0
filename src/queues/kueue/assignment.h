#pragma once

#include <functional>

#include "queues/kueue/capacity.h"
#include "queues/kueue/route.h"

namespace jobgate::kueue {

// Says why the pod sets cannot each get a flavor of one resource group.
struct Shortage {
  std::string_view resource;
  Quantity needed;
  std::string terms;   // "Master 1 × 8 + Worker 9 × 8".
  std::string limits;  // "8 GPUs in flavor a100 and 4 GPUs in flavor h100".
  Choice flavors;      // The limits are these flavors'.
  Field field;
  bool is_certain = true;
};

using FlavorTest = std::function<bool(const PodSet& set, const Flavor& flavor)>;

// Looks for a flavor for each pod set, such that none is asked for more than it can give under `load`. It returns
// nothing if there is such a choice, if that cannot be told, or if a pod set has no flavor at all.
std::optional<Shortage> FindShortage(const Route& route, const ResourceGroup& group, Load load,
                                     const FlavorTest& may_use = {});

// Says whether there is such a choice in an idle queue, with no quota that is unknown taken for granted.
bool SurelyFitsIdle(const Route& route, const ResourceGroup& group);

}  // namespace jobgate::kueue
