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

#include "controller/cache/served_kind.h"
#include "kube/store/store.h"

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
  Time next_pod_look;  // Its pods cannot have run for its deadline before this.
};

struct CachedJob {
  ServedKind served;
  std::string uid;
  Json summary;
  JobNotes notes;
  bool summarized = true;  // If not, the store had no room for it, and `summary` is empty.
};

struct StuckJob {
  JobKey key;
  std::string_view kind;
};

// The server's Store, and beside it what the controller needs to know of each job. Threads may share it; each kind has
// one writer.
class Cache {
 public:
  // A quarter of the Deployment's memory limit.
  static constexpr size_t kMaxBytes = size_t{256} << 20;

  // `marked` jobs are the urgent ones. Called outside the lock, also for a job that is gone.
  using OnChange = std::function<void(const JobKey& key, bool marked)>;

  enum class Feed {
    kStarting,  // The first list is under way.
    kCurrent,
    kBehind,     // What the store lacks is unknown rather than absent.
    kForbidden,  // All of it is unknown.
    kNotServed,  // Likewise, for a built-in resource that is newer than the cluster.
  };
  struct Table {
    ServedKind served;
    Feed feed = Feed::kStarting;
  };

  explicit Cache(OnChange on_change, size_t max_bytes = kMaxBytes)
      : on_change_(std::move(on_change)), store_({.max_bytes = max_bytes}) {}

  const Store& store() const { return store_; }
  // For what no table holds: the server's version, and the fields of CRDs.
  Store& versions() { return store_; }

  // For a kind's writer. Open starts a kind, or updates what its CRD says; the others need it open.
  void Open(const ServedKind& served);
  void Close(const std::string& resource);
  void BeginList(const std::string& resource);
  void EndList(const std::string& resource);
  void SetFeed(const std::string& resource, Feed feed);
  // False if the object was skipped for its size. A job is then still known by name, or filling the store would be a
  // way past a deadline.
  bool Put(const std::string& resource, Json object);
  void Remove(const std::string& resource, const Json& object);

  std::optional<CachedJob> FindJob(const JobKey& key) const;
  // Does nothing if the job is gone, or is another of the same name.
  void EditNotes(const JobKey& key, std::string_view uid, const std::function<void(JobNotes&)>& edit);
  // Reports each job of a kind and a namespace as changed. An empty name stands for all.
  void Replay(std::string_view resource = {}, const std::string& namespace_name = {}) const;
  // Those to which no operator has given a status.
  std::vector<StuckJob> Stuck(Time created_before) const;
  // Those that have not ended, by kind, namespace and name.
  std::vector<JobKey> Unfinished(Time created_before) const;

  // The kinds that are open.
  std::vector<Table> Tables() const;

 private:
  struct Entry {
    std::string uid;
    int64_t generation = 0;
    Time created;
    bool marked = false;
    bool awaits_operator = false;
    bool ended = false;
    bool summarized = true;
    bool listed = true;  // Put since BeginList.
    JobNotes notes;
  };
  using Name = std::pair<std::string, std::string>;  // With the namespace first.
  struct Jobs : Table {
    std::map<Name, Entry> entries;  // Empty unless the kind is one of jobs.
  };

  static Entry MakeEntry(const Kind& kind, const Json& object);
  // These need the lock.
  const Entry* FindEntry(std::string_view resource, const Name& name) const;
  bool NamesakeHasReported(const Kind& kind, const Name& name, const Entry& job) const;

  const OnChange on_change_;
  Store store_;
  mutable std::shared_mutex mutex_;  // Taken before the store's own.
  std::map<std::string, Jobs, std::less<>> tables_;
};

// Cuts a job down to what gives its size, names, hold and status, in the same shape, so that Kind::Read still takes
// it. Commands, environments, pod volumes and large annotations go; jobgate's own annotations stay whole.
Json Summarize(Json job);

// For a job that can be scaled. A policy may read any of its fields then, so one of a usual size is kept whole.
Json SummarizeIfLarge(Json job);

}  // namespace jobgate
