#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <shared_mutex>
#include <string>
#include <tuple>
#include <vector>

#include "cache/served_kind.h"
#include "workload/context.h"

namespace jobgate {

// An ObjectKey that owns its text.
struct JobKey {
  std::string resource;
  std::string namespace_name;
  std::string name;

  bool operator<(const JobKey& other) const {
    return std::tie(resource, namespace_name, name) < std::tie(other.resource, other.namespace_name, other.name);
  }
};

// What the controller remembers of its work on one job. Losing it costs reads, never a wrong write.
struct JobNotes {
  bool mark_announced = false;
  int failures = 0;      // In a row.
  int quick_writes = 0;  // In a row. Forgotten when the spec changes.
  std::chrono::steady_clock::time_point last_write;

  bool stuck_announced = false;
  std::optional<std::string> stuck_judged_by;  // A policy's hash. Forgotten when the spec changes.
  int stuck_failures = 0;
  std::chrono::steady_clock::time_point stuck_retry_at;
};

struct CachedJob {
  ServedKind served;
  std::string uid;
  Json summary;
  JobNotes notes;
};

struct StuckJob {
  JobKey key;
  std::string_view kind;
  Time created;
  JobNotes notes;
};

// Runtimes and queues whole, and a summary of each job. Threads may share it; each kind has one writer.
class Cache : public Context {
 public:
  // `marked` jobs are the urgent ones. Called outside the lock, also for a job that is gone.
  using OnChange = std::function<void(const JobKey& key, bool marked)>;

  explicit Cache(OnChange on_change) : on_change_(std::move(on_change)) {}

  Lookup Find(const ObjectKey& key) const override;
  Time Now() const override { return CurrentTime(); }

  // For a kind's writer. Open starts a kind, or updates what its CRD says; the others need it open.
  void Open(const ServedKind& served);
  void Close(const std::string& resource);
  void BeginList(const std::string& resource);
  void EndList(const std::string& resource);
  // While a kind is not current, what it lacks is unknown rather than absent.
  void SetCurrent(const std::string& resource, bool current);
  void Put(const std::string& resource, Json object);
  void Remove(const std::string& resource, const Json& object);

  std::optional<CachedJob> FindJob(const JobKey& key) const;
  // Does nothing if the job is gone, or is another of the same name.
  void EditNotes(const JobKey& key, std::string_view uid, const std::function<void(JobNotes&)>& edit);
  // Reports each job of a kind, or of every kind, as changed.
  void Replay(std::string_view resource = {}) const;
  std::vector<StuckJob> Stuck(Time created_before) const;

  // By Kind's name.
  std::map<std::string, int64_t> Sizes(bool only_jobs) const;
  bool AllCurrent() const;

 private:
  struct Entry {
    std::string uid;
    std::string train_job_uid;  // Of the TrainJob that owns it.
    int64_t generation = 0;
    Time created;
    std::string summary;                // A job's, as text: a tenth of the size of its Json.
    std::shared_ptr<const Json> whole;  // Anything else.
    bool marked = false;
    bool awaits_operator = false;
    bool listed = true;  // Seen since BeginList.
    JobNotes notes;
  };
  using Name = std::pair<std::string, std::string>;  // With the namespace first.
  struct Table {
    ServedKind served;
    bool current = false;
    std::map<Name, Entry> entries;
  };

  static Entry MakeEntry(const ServedKind& served, const Name& name, Json object);
  const Entry* FindEntry(std::string_view resource, const Name& name) const;

  const OnChange on_change_;
  mutable std::shared_mutex mutex_;
  std::map<std::string, Table, std::less<>> tables_;
};

}  // namespace jobgate
