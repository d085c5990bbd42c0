#pragma once

#include <functional>

#include "engine/review.h"

namespace jobgate {

// An object, read as a workload, on its way through a series of edits. Each edit sees the result of the last.
class Draft {
 public:
  // Borrows all three.
  Draft(const Json& object, const Request& request, const Context& context);

  const Json& object() const { return *object_; }
  // Valid until the next change.
  const Workload& job() const;
  bool changed() const { return object_ != original_; }

  void Edit(const std::function<void(const Workload&, Edits&)>& edit);
  void Replace(Json object);
  // From the object that it started as; null if they are equal.
  Json Patch() const;

 private:
  const Request& request_;
  const Context& context_;
  const Json* original_;
  const Json* object_;
  Json edited_;
  mutable std::optional<Tree> tree_;
  mutable std::optional<Workload> job_;
  mutable size_t cost_of_reading_ = 0;
};

}  // namespace jobgate
