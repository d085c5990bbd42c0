#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "document/edits.h"
#include "job/rule.h"
#include "kube/store/stored_type.h"
#include "queues/standing.h"

namespace jobgate {

struct Cause;
struct PlatformDefaults;
namespace fit {
struct PlannedJob;
struct QueueFit;
}  // namespace fit
namespace stuck {
struct Evidence;
}

// All that is known of a queue system without reading a job. What a system does not have is empty.
struct QueueSystemInfo {
  std::string_view name;  // As messages and a policy's queueSystem call it.
  // A system either suspends a job before it has pods, or is a scheduler that keeps the pods pending.
  bool suspends_jobs = false;
  std::string_view scheduler_name;
  bool must_be_stated = false;  // A policy requires and gives its queues only if its queueSystem names it.
  ControllerInfo controller;    // Set if it writes to jobs.
  ControllerInfo wrapper;       // It creates the jobs inside an object that the system has queued in their place.

  std::string_view queue_label;       // It names the queue of a job, or of a pod.
  std::string_view queue_annotation;  // It names the queue of a pod.
  std::string_view priority_label;
  std::string_view key_prefix;  // The cache keeps all labels that start so, and such a gate is no trouble.
  std::vector<std::string_view> annotations;  // Rules read these, so a snapshot keeps them.

  ResourceType queue_type;  // The type of object that a job names as its queue.
  // Watches, snapshots and RBAC derive from these two lists. Of a resource's versions the newest is first.
  std::vector<StoredType> cluster_types;  // What its cluster/ rules read.
  // Some of those, with how much of each is in use. That changes all the time, so only commands keep it.
  std::vector<StoredType> usage_types;
  std::vector<StoredType> group_types;  // The object that waits in the queue for a job, and that the job owns.
  std::string_view group_uid_label;     // A group has this label, with its job's uid as the value.
  std::string_view admitted_condition;  // A group gets this condition when it leaves the queue.
  std::string_view group_share;  // jobgate clears this field of a group's spec to give back an ended job's share.

  RuleList job_rules;                     // They run on a job of any kind.
  RuleInfos cluster_rules;                // Fit reports these.
  std::span<const RuleInfo> stuck_rules;  // FindCause reports these, besides those that all systems share.
  const RuleInfo* gate_rule = nullptr;    // It refuses a job for which LacksGate holds.
};

// A program that makes jobs of any kind wait their turn. It is stateless, so threads may share it.
class QueueSystem {
 public:
  explicit QueueSystem(QueueSystemInfo info) : info_(std::move(info)) {}
  virtual ~QueueSystem() = default;

  const QueueSystemInfo& info() const { return info_; }

  // Returns where the job names its queue in this system, or nowhere() if the system cannot queue it.
  virtual Field QueueField(const Workload& job) const = 0;

  // Says whether the system would fail the job if defaults changed its pods.
  virtual bool FreezesPods(const Workload& /*job*/) const { return false; }
  // Says whether a queue that `defaults` gives the job is this system's to hold. If so, the next two apply.
  virtual bool IsMeantBy(const PlatformDefaults& /*defaults*/, const Workload& /*job*/) const { return false; }
  // Does what the system's mutator would do to a job that has just got its queue_label.
  virtual void Hold(const Workload& /*job*/, Edits& /*edits*/) const {}
  // Says whether the job has the queue_label, and yet nothing would keep its pods from starting at once.
  virtual bool LacksGate(const ResourceType& /*type*/, const Workload& /*job*/) const { return false; }

  // Says whether the system can ever admit the job, and what it then adds to the pods.
  virtual fit::QueueFit Fit(fit::PlannedJob& at) const = 0;
  // Says whether Fit has anything to go by with no cluster, because the job's queue is among the linted files.
  virtual bool FindsQueueInFiles(const Workload& /*job*/) const { return false; }

  // Returns why the system holds the job back, or nothing if it does not.
  virtual std::optional<Cause> FindCause(const stuck::Evidence& evidence) const = 0;
  // Returns nothing for a job that is not the system's. Only commands call it, and `ask` is empty for a snapshot.
  virtual std::optional<QueueStanding> StandingOf(const stuck::Evidence& /*evidence*/, const ApiReader& /*ask*/) const {
    return std::nullopt;
  }

 private:
  QueueSystemInfo info_;
};

using QueueSystemList = std::span<const QueueSystem* const>;

// Says whether the job's cluster serves a type of queue. Only then can it be known to have or to lack `queue`.
bool IsServed(const ResourceType& type, const Workload& job, std::string_view queue);

// Says whether the key of a label, an annotation or a scheduling gate has the key_prefix of one of `systems`.
bool IsKeyOf(QueueSystemList systems, std::string_view key);

// Returns the system whose groups are of this resource, or null.
const QueueSystem* SystemOfGroups(QueueSystemList systems, std::string_view resource);

}  // namespace jobgate
