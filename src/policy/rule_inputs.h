#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "policy/job_model.h"

namespace jobgate {

inline constexpr std::string_view kLastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration";

// Where a job has what may shrink or go.
struct JobLayout {
  std::unordered_set<const Cell*> sizes;  // Counts of pods and amounts of resources.
  // The roles, the containers and the lists of containers, each with a digest of its name.
  std::unordered_map<const Cell*, std::string> parts;
  std::vector<std::string> roles;  // The same digests, in the order of Workload::roles.
};

// Works out what an expression reads of one job, so that a fault can be told from a worse one. For one thread.
class InputsReader {
 public:
  // Borrows the model.
  explicit InputsReader(JobModel& model) : model_(model) {}

  // Takes what it costs off `budget`. Where that does not suffice, the answer is OfWholeJob().
  RuleInputs Of(const cel::Expression& expression, const RuleTarget& target, int64_t& budget);
  // For an expression that may have read anything.
  const RuleInputs& OfWholeJob();

 private:
  const JobLayout& layout();

  JobModel& model_;
  std::optional<JobLayout> layout_;
  std::optional<RuleInputs> whole_;
};

}  // namespace jobgate
