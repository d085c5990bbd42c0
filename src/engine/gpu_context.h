#pragma once

#include "engine/review.h"
#include "kube/gpus.h"

namespace jobgate {

// Gives one review what it needs to count GPUs: the names that the policies add, and a template or a claim that was
// made a moment ago, as `kubectl apply` makes one just before its job. For one thread.
class GpuContext : public NamingContext {
 public:
  // Borrows both.
  GpuContext(const Context& outer, const Settings& settings)
      : NamingContext(outer, settings.policies != nullptr ? &settings.policies->accelerators : nullptr) {}

  Lookup Find(const ObjectKey& key) const override;

 private:
  mutable int fetches_ = 0;
};

}  // namespace jobgate
