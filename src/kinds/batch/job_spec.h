#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "job/rule.h"

namespace jobgate {

// A batch Job, or the template of one, with the API server's defaults applied.
struct JobSpec {
  // Who makes the Job, which decides what is filled in on the way.
  enum class Maker {
    kAuthor,
    kCronJob,
    kJobSet,   // JobSet makes it Indexed, and restarts its pods on failure, unless it says otherwise.
    kTrainer,  // Trainer makes a JobSet, and sets completions to the parallelism.
    kRuntime,  // It is in a runtime, where Trainer also raises the parallelism to 1.
  };

  // `job` holds metadata and spec.
  JobSpec(Maker made_by, const Field& job);

  Maker maker;
  Field metadata;
  Field spec;
  Field pod;
  int64_t replicas = 1;  // This many such Jobs are made.
  int64_t parallelism = 1;
  std::optional<int64_t> completions;  // It is empty if it is not written.
  bool indexed = false;
  bool sized_later = false;  // Each TrainJob decides the two counts, so nothing can be held against them.
  std::string_view name;     // This is the Job's name, or in a JobSet the name of its replicated job.

  bool in_job_set() const { return maker != Maker::kAuthor && maker != Maker::kCronJob; }
  // Returns how many pods run at once, over all replicas.
  int64_t pods() const;
  // Looks among containers and init containers. The result is missing if none has that name.
  Field FindContainer(std::string_view container) const;
};

// The batch/ rules read this, so they serve any kind that fills kJobSpecsSlot.
class JobSpecs {
 public:
  virtual ~JobSpecs() = default;
  virtual std::vector<const JobSpec*> specs() const = 0;
};

inline constexpr DetailSlot<JobSpecs> kJobSpecsSlot;
inline const JobSpecs& JobSpecsOf(const Workload& job) { return kJobSpecsSlot.Of(job); }

template <void (*kCheck)(const JobSpec&, Findings&)>
void EachJobSpec(const Workload& job, Findings& out) {
  for (const JobSpec* entry : JobSpecsOf(job).specs()) kCheck(*entry, out);
}

}  // namespace jobgate
