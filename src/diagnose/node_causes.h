#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "diagnose/evidence/evidence.h"

namespace jobgate::stuck {

// The pods of a job whose nodes no longer report. Their status stays as the node last wrote it.
class LostPods {
 public:
  // Borrows `evidence`.
  explicit LostPods(const Evidence& evidence);

  bool Has(const JobPod& pod) const;
  // One for each such node, unless the job has got over it.
  std::vector<Cause> Causes() const;

 private:
  struct LostNode {
    std::string_view state;  // It continues "the node ".
    std::vector<const JobPod*> pods;
  };

  const Evidence* evidence_;
  std::map<std::string_view, LostNode> by_node_;
};

// For a job whose failed pod a kubelet turned away after the scheduler had placed it.
std::optional<Cause> RejectionCause(const Evidence& evidence);

// For a job that lacks pods: one that should be gone by now, and is in the way of its replacement.
std::optional<Cause> LingeringPodCause(const Evidence& evidence);

}  // namespace jobgate::stuck
