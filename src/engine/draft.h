#pragma once

#include <functional>

#include "engine/review.h"

namespace jobgate {

// An object, read as a workload, on its way through a series of edits. Each edit sees the result of the last.
class Draft {
 public:
  // Borrows all three.
  Draft(const Cell& object, const Request& request, const Context& context);

  const Cell& object() const { return *object_; }  // Valid as long as the Draft is.
  // The result is valid until the next change.
  const Workload& job() const;

  void Edit(const std::function<void(const Workload&, Edits&)>& edit);
  // For an edit that does not read the job, and so spares reading it again.
  void Edit(const std::function<void(Edits&)>& edit);
  // Returns the difference from the object that it started as.
  Patch patch() const;

 private:
  const Request& request_;
  const Context& context_;
  const Cell* original_;
  Document object_;  // It keeps each earlier version alive, since they share their cells.
  mutable std::optional<Tree> tree_;
  mutable std::optional<Workload> job_;
  mutable size_t cost_of_reading_ = 0;
};

}  // namespace jobgate
