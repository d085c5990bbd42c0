#pragma once

#include <optional>

#include "document/edits.h"
#include "job/workload.h"

namespace jobgate {

// Serves a kind whose count /scale cannot reach. A patch to its CRD points /scale at KindInfo::scale_path, a field that
// the operator ignores, and jobgate's controller keeps that field and the real count in step. All of it is pure.
class ScaleMirror {
 public:
  virtual ~ScaleMirror() = default;

  // Returns a count that was written to /scale, and has been neither carried out nor turned down.
  virtual std::optional<int64_t> RequestedReplicas(const Workload& job) const = 0;
  // Copies the real count into the field at scale_path, which drops any request.
  virtual void Mirror(const Workload& job, Edits& edits) const = 0;
  // Writes what /scale shows as its status.
  virtual void WriteStatus(const Workload& job, Edits& edits) const = 0;
  // Whether the operator is about to make a write that must not lose a race with one of ours.
  virtual bool MustYieldToOperator(const Workload& job) const = 0;
};

}  // namespace jobgate
