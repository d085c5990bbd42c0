#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "job/rule.h"

// Kueue makes a pod set of each of a job's roles. This is what it reads from the manifest for one.
namespace jobgate::kueue {

inline constexpr std::string_view kMinParallelismAnnotation = "kueue.x-k8s.io/job-min-parallelism";
inline constexpr std::string_view kPrebuiltKey = "kueue.x-k8s.io/prebuilt-workload-name";
inline constexpr size_t kMostPodSets = 18;  // A Workload takes no more.

inline constexpr std::string_view kPodSetPrefix = "kueue.x-k8s.io/podset-";
inline constexpr std::string_view kRequiredTopology = "kueue.x-k8s.io/podset-required-topology";
inline constexpr std::string_view kPreferredTopology = "kueue.x-k8s.io/podset-preferred-topology";
inline constexpr std::string_view kUnconstrainedTopology = "kueue.x-k8s.io/podset-unconstrained-topology";
inline constexpr std::string_view kSliceTopology = "kueue.x-k8s.io/podset-slice-required-topology";
inline constexpr std::string_view kSliceSize = "kueue.x-k8s.io/podset-slice-size";
inline constexpr std::string_view kSliceLayers = "kueue.x-k8s.io/podset-slice-required-topology-constraints";
inline constexpr std::string_view kPodSetGroup = "kueue.x-k8s.io/podset-group-name";

// Reads an annotation's number as Kueue does.
std::optional<int32_t> ReadGoInteger(std::string_view text);

bool IsLeaderWorkerSet(const Workload& job);
// Returns a batch Job, or a CronJob's template for one. It is nowhere for any other kind.
Field BatchJobOf(const Workload& job);
// Says whether Kueue can queue a job of this kind: by suspending it or each Job that it makes, or by gating its pods.
bool CanQueue(const Workload& job);

// Returns the label or the annotation that names a Workload which was made before the job, or nowhere.
Field PrebuiltWorkloadOf(const Workload& job);

// Returns how many pods of a role one Workload has. A LeaderWorkerSet has a Workload for each group.
int64_t PodSetCount(const Workload& job, const Role& role);
// Returns the fewest with which Kueue starts the job, which under partial admission is less.
int64_t LeastPodSetCount(const Workload& job, const Role& role);

// What a pod template's annotations ask of topology-aware scheduling.
struct TopologyRequest {
  // Each run of `size` pods must be in one domain of `level`.
  struct Slice {
    std::string level;
    int64_t size = 1;
    Field field;
  };
  struct Fault {
    Field field;
    std::string message;
    std::string fix;
  };

  TopologyRequest(const Workload& job, const Role& role);

  // Returns the annotation that asks for a topology, which is missing if none does.
  Field field() const;

  Field required;
  Field preferred;
  Field unconstrained;
  Field group;
  bool is_turned_off = false;  // `unconstrained` is false, and nothing else is asked.
  std::vector<Slice> slices;   // The widest comes first.
  std::vector<Fault> faults;   // Kueue refuses the job for these. If there is one, the rest may be incomplete.
};

// These are the kueue/ rules, which need no cluster.
RuleTable PodSetRules();

}  // namespace jobgate::kueue
