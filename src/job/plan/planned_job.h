#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "job/findings.h"
#include "job/kind/kind.h"
#include "job/plan/namespace_view.h"
#include "job/start_plan.h"
#include "job/totals.h"

namespace jobgate::fit {

// Describes the pod of one role as its controller and then the API server will make it.
struct Pod : PodResources {
  const Role* role = nullptr;
  size_t index = 0;  // This is the role's place in the job.
  Found runtime_class;
  Field priority_class;   // This field names the pod's PriorityClass.
  ResourceList requests;  // These two include the overhead.
  ResourceList limits;

  bool is_made = false;      // It is read from a pod that exists, so nothing more will be added to it.
  bool needed = false;       // The job cannot start without such a pod.
  bool size_varies = false;  // LimitRanges compete to give it defaults, or are too many to read.

  // Returns "each Worker", or "the Master" if there is one.
  std::string Subject() const;
  // Returns where the pod asks for `resource`, or would.
  Field FieldOf(std::string_view resource) const;
};

// Charges one pass over the containers that looks up so many resources in each. A tenant writes both the containers
// and the LimitRanges and quotas that they are held to.
void SpendOnLookups(const std::vector<PodContainer>& containers, size_t resources);

// Holds a job in its cluster, which is what every cluster/ rule starts from.
struct PlannedJob {
  PlannedJob(const Kind& job_kind, const Workload& workload);

  const Kind& kind;
  const Workload& job;
  NamespaceView cluster;
  StartPlan plan;
  std::vector<Field> limit_ranges;
  ContainerDefaults defaults;
  std::vector<Pod> pods;  // Only a role that has any pods is here.
};

// Says what a queue system will add to a job's pods when it admits them, which decides the nodes that they may use.
struct QueueConstraints {
  struct Flavor {
    std::string_view name;
    Field node_labels;
    Field tolerations;
  };
  using Choice = std::vector<Flavor>;  // A pod gets one of these.

  std::string_view system;  // Messages call the queue system by this name.
  Field queue;              // If the job names no queue here, it may not be queued at all.
  bool unknown = false;     // The queue will add selectors and tolerations that cannot be told.
  std::map<const Pod*, std::vector<Choice>> choices;

  std::span<const Choice> ChoicesOf(const Pod& pod) const {
    const auto found = choices.find(&pod);
    return found == choices.end() ? std::span<const Choice>() : found->second;
  }
};

// What one queue system makes of a job. It is all empty for a job that the system does not queue.
struct QueueFit {
  enum class Elsewhere { kNo, kMaybe, kYes };

  Elsewhere elsewhere = Elsewhere::kNo;  // It says whether the system sends the job to another cluster.
  QueueConstraints constraints;
  std::vector<Finding> findings;
  std::vector<Finding> node_findings;  // These hold only if no other node can come.
};

// Runs cluster/ rules on what they look at. Each has its own Findings, so that several can speak of one field.
void RunEach(const auto& rules, auto& subject, std::vector<Finding>& findings) {
  for (const auto& rule : rules) {
    Findings found;
    found.Begin(rule);
    std::invoke(rule.check, subject, found);
    std::ranges::move(found.Take(), std::back_inserter(findings));
  }
}

// Adds up what the pods of one stage take together, at the least.
class Demand : public RoleSum {
 public:
  // Borrows `pods`.
  Demand(const std::vector<Pod>& pods, const Stage& stage, const std::function<Quantity(const Pod&)>& share);

  bool size_varies() const { return size_varies_; }
  Field Culprit(std::string_view resource) const;

 private:
  const std::vector<Pod>* pods_;
  bool size_varies_ = false;
};

}  // namespace jobgate::fit
