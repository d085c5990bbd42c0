#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>

#include "controller/cache/family_cache.h"
#include "controller/reconciler.h"
#include "diagnose/diagnosis.h"

namespace jobgate {

// While it holds the Lease: finds the jobs that do not run, tells of their causes, and stops those that a policy says
// to. Every job is screened from the caches. Only one that looks troubled there is read from the API server.
class StuckWatch {
 public:
  // Borrows all of them.
  StuckWatch(Client& client, const Cache& cache, const CacheFeed& feed, const Election& election,
             const PolicyStore& policies, const ControllerOptions& options, Reconciler& reconciler)
      : client_(&client),
        cache_(&cache),
        feed_(&feed),
        election_(&election),
        policies_(&policies),
        options_(&options),
        reconciler_(&reconciler) {}

  // Until stopped.
  void Run(const std::stop_token& stop);
  // Any thread may call this.
  StuckCounts Counts() const;

 private:
  using Steady = std::chrono::steady_clock;

  // What is remembered of one job between sweeps.
  struct Record {
    JobKey key;
    std::string_view kind;
    Time well_at;               // When it last ran or only waited, as far as this leader saw.
    Time troubled_at;           // When this leader first saw its present trouble; zero if it has none.
    uint64_t screened = 0;      // A hash of what the caches show of its trouble; 0 for none.
    bool pods_watched = false;  // If not, a recovery could go unseen, so the job is never stopped.

    // A job whose pods keep being replaced looks well in the caches, so the replacing itself is watched.
    struct Pods {
      uint64_t hash = 0;  // Of their uids.
      size_t count = 0;
      Time replaced_at;
    };
    Pods pods;

    // Of the last look at the API server.
    uint64_t looked_at = 0;  // What `screened` was.
    Steady::time_point last_look;
    Steady::time_point not_before;
    std::optional<Steady::time_point> look_again;
    bool was_judged = false;  // Its trouble had lasted long enough to be called stuck, if it is.
    int repeats = 0;          // Looks since `screened` changed.

    std::string rule;  // Of its first cause; empty unless it is stuck.
    int64_t held_gpus = 0;
    std::string announced;  // The identity of the cause in its latest Event.
    std::string occasion;   // What sets that Event's name apart.
    // Set while onStuck is to stop it, once its time is up.
    struct Stop {
      std::string rule;
      Time counts_from;
      bool is_shared = false;  // Jobs of several namespaces have this cause.
      bool is_held_back = false;
    };
    std::optional<Stop> stop;

    bool IsDue(Steady::time_point now) const;
    void LookAgainIn(std::chrono::seconds delay);
    bool BeganWith(const Record& other) const;
  };

  void Lead(const std::stop_token& stop);
  void Screen(const FamilyCache& families, const PolicySet& policies);
  void ScreenJob(const CachedJob& cached, const PolicySet& policies, OwnerIndex& index, Record& record) const;
  void LookAtDueJobs(const FamilyCache& families, const PolicySet& policies, const std::stop_token& stop);
  void Look(JobPass& pass, const FamilyCache& families, Record& record) const;
  void StopWhenDue(JobPass& pass, const Cause& cause, std::chrono::seconds after, Record& record) const;
  bool AwaitsOtherLooks(const Record& record) const;
  bool IsShared(const Record& record) const;
  void Publish();

  Client* client_;
  const Cache* cache_;
  const CacheFeed* feed_;
  const Election* election_;
  const PolicyStore* policies_;
  const ControllerOptions* options_;
  Reconciler* reconciler_;
  std::map<std::string, Record> records_;  // By uid.

  mutable std::mutex mutex_;
  StuckCounts counts_;
};

}  // namespace jobgate
