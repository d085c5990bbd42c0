#pragma once

#include <optional>
#include <set>

#include "diagnose/evidence/evidence.h"

namespace jobgate::stuck {

// Tells what a job's author wrote from what a webhook, a queue, a policy's defaults or a runtime added. It goes by
// kubectl's copy of what was applied, or else by managedFields, which the API server fills in before any webhook runs.
// A value that neither vouches for is not the author's.
class Authorship {
 public:
  // It is worked out once for each `evidence`, which it borrows.
  static const Authorship& Of(const Evidence& evidence);
  explicit Authorship(const Evidence& evidence);

  // `value` is a scalar of the job, or of a pod template that was derived from it.
  bool Wrote(const Field& value) const;
  // Returns the job with only its author's values, read with no cluster and so with no runtime. Null if there are none.
  const Workload* job() const { return alone_ ? &*alone_ : nullptr; }

 private:
  Field stored_;
  std::set<const Cell*> written_;
  EmptyContext nothing_;
  std::optional<Tree> tree_;
  std::optional<Workload> alone_;
};

}  // namespace jobgate::stuck
