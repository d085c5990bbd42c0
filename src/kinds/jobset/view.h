#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "workload/workload.h"

namespace jobgate {

// One entry of `replicatedJobs`, with the defaults of JobSet and of batch Job applied.
struct ReplicatedJob {
  explicit ReplicatedJob(const Node& entry);

  Node node;
  std::string_view name;
  Node spec;  // The batch Job's.
  Node pod;   // Its pod template.
  int64_t replicas = 1;
  int64_t parallelism = 1;
  std::optional<int64_t> completions;  // Nothing if it is not written.
  bool indexed = true;
  bool sized_later = false;  // Each TrainJob decides the two counts, so nothing can be held against them.

  // Pods that run at once, over all replicas.
  int64_t pods() const;
  // Among containers and init containers; missing if there is none.
  Node FindContainer(std::string_view container) const;
};

// A JobSet's spec, wherever it stands. JobSet rules read this, so they serve all three.
struct JobSetView {
  enum class Holder { kJobSet, kRuntime, kTrainJob };

  JobSetView(Holder held_by, const Node& job_set);

  // Null if there is none of that name.
  const ReplicatedJob* Find(std::string_view name) const;
  // The fix for a name that Find does not know.
  std::string SuggestJob(std::string_view name) const;

  Holder holder;
  Node metadata;
  Node spec;
  std::vector<ReplicatedJob> jobs;
  bool partial = false;  // Only what a TrainJob says is known: its runtime is not.

 private:
  std::unordered_map<std::string_view, size_t> index_;
};

// Gives `job` a role for each of `view->jobs`, in their order, and keeps the view for ViewOf.
void AdoptView(std::shared_ptr<const JobSetView> view, Workload& job);
const JobSetView& ViewOf(const Workload& job);

// The volumes that JobSet adds to a pod that mounts them. `spec` is the set's.
std::unordered_set<std::string_view> ClaimTemplateNames(const Node& spec);
// The names that the role's containers mount and its pod does not declare, each with its first mount.
std::map<std::string_view, Node> UndeclaredMounts(const Role& role);

}  // namespace jobgate
