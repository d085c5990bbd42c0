#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "job/kind/kind.h"
#include "job/start_plan.h"
#include "validate/cluster/amounts.h"
#include "validate/cluster/namespace_view.h"

namespace jobgate::fit {

struct PodContainer {
  const Container* written = nullptr;  // Null if the controller adds it.
  std::string_view name;
  bool runs_throughout = true;  // All but plain init containers.
  Amounts requests;
  Amounts limits;
};

// The pod of one role, as its controller and then the API server will make it.
struct Pod {
  const Role* role = nullptr;
  size_t index = 0;  // Of the role.
  std::vector<PodContainer> containers;
  Found runtime_class;
  Field priority_class;  // The field that names it.
  Amounts overhead;
  Amounts requests;  // The pod's size, with its overhead.
  Amounts limits;

  bool needed = false;       // The job cannot start without such a pod.
  bool size_varies = false;  // LimitRanges compete to give it defaults, or are too many to read.

  // "each Worker", or "the Master" if there is one.
  std::string Subject() const;
  // Where the pod asks for `resource`, or would.
  Field FieldOf(std::string_view resource) const;
};

// The size of a pod with these containers, less its overhead.
Amounts RequestsOf(const Role& role, const std::vector<PodContainer>& containers);
Amounts LimitsOf(const Role& role, const std::vector<PodContainer>& containers);

// Charges one pass over the containers that looks up so many resources in each. A tenant writes both the containers
// and the LimitRanges and quotas that they are held to.
void SpendOnLookups(const std::vector<PodContainer>& containers, size_t resources);

// What the LimitRanges of a namespace give a container that states nothing.
struct ContainerDefaults {
  explicit ContainerDefaults(const std::vector<Field>& limit_ranges);

  Amounts requests;
  Amounts limits;
  Amounts contested;  // Only its names count.
};

// A job in its cluster: what every cluster/ rule starts from.
struct PlannedJob {
  PlannedJob(const Kind& job_kind, const Workload& workload);

  const Kind& kind;
  const Workload& job;
  NamespaceView cluster;
  StartPlan plan;
  std::vector<Field> limit_ranges;
  ContainerDefaults defaults;
  std::vector<Pod> pods;  // Of the roles that have any.
};

// What the pods of one stage take together, at the least.
class Demand {
 public:
  using Share = std::function<Quantity(const Pod&)>;

  Demand(const std::vector<Pod>& pods, const Stage& stage, const Share& share);

  const Quantity& total() const { return total_; }
  bool size_varies() const;
  // "Master 1 × 8 + Worker 3 × 8".
  std::string Terms() const;
  // The field to change, in the role that takes most.
  Field Culprit(std::string_view resource) const;

 private:
  struct Term {
    const Pod* pod;
    int64_t count;
    Quantity each;
  };
  std::vector<Term> terms_;
  Quantity total_;
};

// A role's count, or else the role.
Field CountField(const Role& role);

}  // namespace jobgate::fit
