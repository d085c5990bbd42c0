#include "kinds/lifecycle.h"

namespace jobgate {

void Lifecycle::Hold(const Workload& job, std::string_view /*reasons*/, Edits& edits) const {
  edits.Set(job.suspend.path(), true);
}

bool Lifecycle::IsHeld(const Workload& job) const { return job.suspend.is_true(); }

void Lifecycle::Release(const Workload& job, Edits& edits) const { edits.Set(job.suspend.path(), false); }

}  // namespace jobgate
