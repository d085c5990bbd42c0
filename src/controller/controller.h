#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "engine/review.h"
#include "kube/client/config.h"
#include "kube/client/lease.h"
#include "kube/store/store.h"
#include "policy/policy_store.h"

namespace jobgate {

struct ControllerOptions {
  // An empty `namespace_name` means the ClusterConfig's.
  LeaseOptions lease;
  // How long a job may fail to run. Zero: no job is ever called stuck.
  std::chrono::seconds stuck_after{120};
  // The webhook's own, so that both judge alike; `policies` is not used. With `observe`, no job is written to.
  Settings settings;
};

// Of the jobs that are stuck now. Only the leader knows them.
struct StuckCounts {
  struct Group {
    int64_t jobs = 0;
    int64_t idle_gpus = 0;
  };

  std::map<std::pair<std::string, std::string>, Group> groups;    // By the first cause's rule, and the namespace.
  std::map<std::pair<std::string, std::string>, int64_t> causes;  // By Kind's name, and the first cause's rule.
  std::map<std::string, int64_t> idle_gpus;                       // What their pods hold, by Kind's name.
  std::map<std::string, int64_t> held_back;  // Those that onStuck spares since they share their cause, by its rule.
};

struct ControllerCounts {
  bool leader = false;
  bool synced = false;  // Every kind that the cluster has is listed and watched.
  // Now, by Kind's name, with a zero for each watched kind that has none. Every replica counts them.
  std::map<std::string, int64_t> stuck_jobs;
  std::map<std::string, int64_t> cached_objects;
  std::map<std::string, int64_t> skipped_objects;           // For want of room.
  std::map<std::string, int64_t> forbidden;                 // 1 for a kind that jobgate may not list and watch.
  std::map<std::string, int64_t> policy_kinds_unavailable;  // 1 if its CRD is missing, or jobgate may not read it.
  int64_t policies_not_ready = 0;
  StuckCounts stuck;
  // Since the start.
  uint64_t writes = 0;  // To jobs.
  uint64_t errors = 0;  // Calls to the API server that failed, lost races aside.
};

// Keeps the cache that admission reads, and while it holds the Lease makes the writes that admission cannot.
// `jobgate manifests rbac` prints the rights that it needs.
class Controller {
 public:
  // Does no I/O. Borrows `policies`, adds the cluster's policy objects to it, and notices a reload by itself. Throws
  // Failure if the server's URL is not one.
  Controller(const ClusterConfig& cluster, PolicyStore& policies, ControllerOptions options);
  ~Controller();

  // Starts its threads and returns at once, whether or not the API server answers.
  void Start();
  // Ends its threads and releases the Lease: at once, or within 2 s if the API server hangs. Also run on destruction.
  void Stop();

  // Any thread may use these, before Start and after Stop too. What is not cached yet is unknown.
  const Context& context() const;
  const Store& store() const;
  // Each resource has been listed, or may not be: waiting would teach the cache nothing.
  bool settled() const;
  ControllerCounts Counts() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace jobgate
