#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <stop_token>

#include "controller/controller.h"
#include "controller/job_pass.h"
#include "controller/work_queue.h"

namespace jobgate {

// Decides when each job gets the steps of steps.h: only while leading, again after a failure, and ever more slowly if
// someone keeps undoing the writes.
class Reconciler {
 public:
  // Borrows all of them.
  Reconciler(Client& client, Cache& cache, const Election& election, const PolicyStore& policies,
             const ControllerOptions& options)
      : client_(&client), cache_(&cache), election_(&election), policies_(&policies), options_(&options) {}

  // For Cache::OnChange.
  void Notice(const JobKey& key, bool marked);

  // Each runs until stopped. Several threads may run the first.
  void SettleChangedJobs(const std::stop_token& stop);
  void ReplayOnNewPolicy(const std::stop_token& stop);

  uint64_t writes() const { return writes_; }
  uint64_t errors() const { return errors_; }

  struct Outcome {
    bool failed = false;
    bool wrote = false;
    bool wrote_in_vain = false;
    std::chrono::seconds retry_after{0};
  };

  // Runs `step` on one job, and counts its writes and its failure.
  Outcome RunPass(const JobKey& key, CachedJob job, const PolicySet& policies, const std::stop_token& stop,
                  const std::function<void(JobPass&)>& step);

 private:
  void Settle(const JobKey& key, const std::stop_token& stop);

  Client* client_;
  Cache* cache_;
  const Election* election_;
  const PolicyStore* policies_;
  const ControllerOptions* options_;
  WorkQueue queue_;
  std::atomic<uint64_t> writes_ = 0;
  std::atomic<uint64_t> errors_ = 0;
};

}  // namespace jobgate
