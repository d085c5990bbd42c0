#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "policy/requirements.h"

// What the checks of limits.cpp and gpu_limits.cpp share.
namespace jobgate {

using ResourceTest = std::function<bool(std::string_view resource)>;

// The operator may read more than jobgate does, so under a limit what cannot be read counts as too much.
// Messages call the limit `limited`.
void RefuseUnreadCounts(const Policy& policy, const Role& role, std::string_view limited, Findings& out);
void RefuseUnreadAmounts(const Policy& policy, const Role& role, std::string_view limited,
                         const ResourceTest& is_limited, Findings& out);

// Whether the cap of this name, which may be a glob, counts a resource.
bool CapCounts(std::string_view cap, const Limits::Exempt& exempt, std::string_view resource);

// Adds up the GPUs that one limit counts, and words the sum.
class GpuTally {
 public:
  // Returns how much of a source the limit counts.
  using Share = std::function<Gpus(const GpuSource& source)>;

  // Adds `count` pods of a role, which it borrows. Each takes `besides` too.
  void Add(const Role& role, int64_t count, const PodGpus& pod, const Share& share, const Gpus& besides = {});

  const Gpus& total() const { return total_; }
  // Returns the likes of `Worker 9 × 8 + 4 in the ResourceClaim "shared"`.
  std::string Terms() const;
  // Returns the end of a message, which names each way of asking that is not a plain count of GPUs.
  std::string Ways() const;
  // Returns the field to change. It is nowhere if that is the amount of `besides`.
  Field Culprit() const;

 private:
  RoleSum pods_;
  std::vector<std::string> claims_;
  std::set<std::string_view> claim_names_;
  std::vector<std::string> ways_;
  Gpus total_;
  Gpus largest_;
  Field culprit_;
};

// Returns the devices that a cap on a maker's resource counts of a claim, or of a request by class.
GpuTally::Share ClaimsUnder(std::string_view cap, const Limits::Exempt& exempt);

// Whether the policy limits GPUs, by any name.
bool CapsGpus(const Policy& policy);

void CheckGpuLimit(const Policy& policy, JobModel& model, Findings& out);
void CheckPodGpuLimit(const Policy& policy, JobModel& model, Findings& out);
void CheckGpusAreCounted(const Policy& policy, const Workload& job, Findings& out);

}  // namespace jobgate
