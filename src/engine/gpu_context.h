#pragma once

#include <optional>

#include "engine/review.h"
#include "kube/gpus.h"

namespace jobgate {

// Whether a policy may limit the GPUs of any kind of job in the namespace.
bool MayCountGpusIn(std::string_view namespace_name, const Settings& settings, const Context& context);

// Gives one review what it needs to count GPUs: the names that the policies add, and a template or a claim that was
// made a moment ago, as `kubectl apply` makes one just before its job. For one thread.
class GpuContext : public NamingContext {
 public:
  // Borrows both. The cache may still have an earlier object of the same name, so with `confirms` the API server is
  // asked for that one too, where a limit depends on it.
  GpuContext(const Context& outer, const Settings& settings, bool confirms)
      : NamingContext(outer, AcceleratorNamesOf(settings.policies)), settings_(settings), confirms_(confirms) {}

  Lookup Find(const ObjectKey& key) const override;

 private:
  bool ShouldConfirm(std::string_view namespace_name) const;

  const Settings& settings_;
  const bool confirms_;
  mutable std::optional<bool> is_limited_;
  mutable int fetches_ = 0;
  mutable int confirmations_ = 0;
  mutable bool has_failed_ = false;
};

}  // namespace jobgate
