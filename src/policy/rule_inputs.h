#pragma once

#include <optional>
#include <unordered_set>

#include "policy/job_model.h"

namespace jobgate {

inline constexpr std::string_view kLastAppliedAnnotation = "kubectl.kubernetes.io/last-applied-configuration";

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
  const std::unordered_set<const Json*>& size_fields();

  JobModel& model_;
  std::optional<std::unordered_set<const Json*>> size_fields_;
  std::optional<RuleInputs> whole_;
};

}  // namespace jobgate
