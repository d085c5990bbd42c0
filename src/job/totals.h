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
  // Borrows `role`. If `shown` is given, messages have that in place of `each`.
  void Add(const Role& role, int64_t count, const Quantity& each, std::string shown = {});

  const Quantity& total() const { return total_; }
  // Returns the sum in words, such as "Master 1 × 8 + Worker 9 × 8".
  std::string Terms(bool with_amounts = true) const;
  // Returns the field to change in the role that takes most. That is its count, or what `of_only_pod` returns if it has
  // one pod. The total must not be 0.
  Field Culprit(const std::function<Field(const Role&)>& of_only_pod) const;

 private:
  struct Term {
    const Role* role;
    int64_t count;
    Quantity each;
    std::string shown;
  };
  std::vector<Term> terms_;
  Quantity total_;
};

// Returns the field that makes the role have `count` pods.
Field CountToChange(const Role& role, int64_t count);

// Returns the accelerators of one pod of a role of the job.
const PodGpus& GpusOf(const Workload& job, const Role& role);
// Counts accelerators at the job's current size, and rounds up.
int64_t TotalGpus(const Workload& job);
// Whether the pod gets GPUs or parts of them, and so needs a GPU node.
bool UsesGpus(const Workload& job, const Role& role);

// These two count the GPUs that ranks can have to themselves. They are 0 where that is not certain, as with a share,
// a claim that is unknown or has alternatives, or a TPU.
int64_t GpusForRanks(const Workload& job);
GpuRequest ContainerGpus(const Workload& job, const Role& role, const Field& container);

// Whether a container of the role gets more than the 64 MiB that /dev/shm has by default.
bool HasSharedMemory(const Role& role, const Field& container);

}  // namespace jobgate
