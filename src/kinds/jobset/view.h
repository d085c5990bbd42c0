#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/keyed_hash.h"
#include "job/workload.h"
#include "kinds/batch/job_spec.h"

namespace jobgate {

// One entry of `replicatedJobs`, with the defaults of JobSet and of batch Job applied.
struct ReplicatedJob : JobSpec {
  ReplicatedJob(Maker made_by, const Field& entry);

  Field field;
};

// A JobSet's spec, in a JobSet, a runtime or a TrainJob. The jobset/ rules read this, so they serve all three.
struct JobSetView : JobSpecs {
  enum class Holder { kJobSet, kRuntime, kTrainJob };

  JobSetView(Holder held_by, const Field& job_set);

  std::vector<const JobSpec*> specs() const override;
  // Returns null if no job has that name.
  const ReplicatedJob* Find(std::string_view name) const;
  // Returns the fix for a name that Find does not know.
  std::string SuggestJob(std::string_view name) const;

  Holder holder;
  Field metadata;
  Field spec;
  std::vector<ReplicatedJob> jobs;
  bool partial = false;  // Only what a TrainJob says is known: its runtime is not.

 private:
  TextMap<std::string_view, size_t> index_;
};

// Gives `job` a role for each of `view->jobs`, in their order, and keeps the view for ViewOf.
void AdoptView(std::shared_ptr<const JobSetView> view, Workload& job);
const JobSetView& ViewOf(const Workload& job);

// Returns the set's own deadline, if it has one and `knows_own` says that JobSet heeds it (since 0.13). Otherwise
// returns each job's.
std::vector<Field> DeadlinesOf(const JobSetView& view, bool knows_own);

// Returns the volumes that JobSet adds to a pod that mounts them. `spec` is the set's.
std::set<std::string_view> ClaimTemplateNames(const Field& spec);
// Returns the volumes that the role's containers mount and its pod does not declare, each with its first mount.
std::map<std::string_view, Field> UndeclaredMounts(const Role& role);

}  // namespace jobgate
