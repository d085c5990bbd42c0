#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "job/findings.h"
#include "validate/cluster/pods.h"

namespace jobgate::fit {

// The findings of the cluster/ rules for one job.
class Report {
 public:
  // With `doubtful`, as for a job that may run on another cluster, nothing is an error.
  explicit Report(bool doubtful) : doubtful_(doubtful) {}

  // What is added from now on is of this rule. A rule says one thing of a field.
  void Begin(const Rule& rule);
  // An error if it is `certain`, and else a warning.
  Finding& Add(bool certain, const Field& at, std::string_view message, std::string_view fix);
  // For an amount that is too great. A later update is refused only if it makes that greater.
  void AddExcess(bool certain, const Field& at, std::string_view message, std::string_view fix, std::string subject,
                 const Quantity& amount);
  // Warns once of each object that does not exist: it may be created a moment after the job.
  void AddMissing(NamespaceView& cluster, const Field& name, std::string_view kind, std::string_view resource,
                  bool local, std::string_view outcome);

  std::vector<Finding> Take();

 private:
  bool doubtful_;
  const Rule* rule_ = nullptr;
  std::optional<Findings> of_rule_;
  std::vector<Finding> findings_;
  std::set<std::pair<const Rule*, std::string_view>> missing_;
};

}  // namespace jobgate::fit
