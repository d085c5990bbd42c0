#pragma once

#include <functional>
#include <string>
#include <vector>

#include "job/workload.h"
#include "kube/devices.h"

namespace jobgate {

// Adds up what a job's roles take of one thing, and words the sum.
class RoleSum {
 public:
  // Borrows `role`.
  void Add(const Role& role, int64_t count, const Quantity& each);

  const Quantity& total() const { return total_; }
  // Returns the likes of "Master 1 × 8 + Worker 9 × 8".
  std::string Terms(bool with_amounts = true) const;
  // Returns the field to change in the role that takes most: its count, or else `of_only_pod`. The total must not be 0.
  Field Culprit(const std::function<Field(const Role&)>& of_only_pod) const;

 private:
  struct Term {
    const Role* role;
    int64_t count;
    Quantity each;
  };
  std::vector<Term> terms_;
  Quantity total_;
};

// Counts whole GPUs at the job's current size.
int64_t TotalGpus(const Workload& job);
// Whether the pod asks for GPUs or parts of them.
bool UsesGpus(const Role& role);

// Whether a container of the role gets more than the 64 MiB that /dev/shm has by default.
bool HasSharedMemory(const Role& role, const Field& container);

}  // namespace jobgate
