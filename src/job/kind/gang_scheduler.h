#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "document/field.h"
#include "kube/context.h"
#include "kube/store/stored_type.h"

namespace jobgate {

// Why a queueing system has not let a job through.
struct QueueWait {
  enum class Reason {
    kBusy,
    kMissing,
    kStopped,
    kTooSmall,
    kUnattended,  // Its scheduler has not looked at the job.
  };

  Reason reason = Reason::kBusy;
  std::string queue;
  std::string message;
  std::string fix;
  bool shared = false;  // One outage could do this to every job.
};

// A scheduler that queues the pods of any kind of job, by a group object that the job owns. All of it is pure.
class GangScheduler {
 public:
  virtual ~GangScheduler() = default;

  // As messages call it.
  virtual std::string_view name() const = 0;
  virtual const StoredType& group_type() const = 0;
  // Where a job that names no queue waits.
  virtual std::string_view default_queue() const = 0;

  // The most that a queue ever gives, as a map from resource to amount. What it lacks is unlimited, or unknown.
  virtual Json CapabilityOf(std::string_view queue, const Context& cluster) const = 0;
  // Nothing once the group has left its queue. `events` are those about it, oldest first.
  virtual std::optional<QueueWait> ReadGroup(const Field& group, std::span<const Field> events,
                                             const Context& cluster) const = 0;
  // Whether a pod's scheduling message says that it has a node in view, and only waits for the rest of its gang.
  virtual bool WaitsForItsGang(std::string_view scheduling_message) const = 0;
  // The merge patch that gives a group's share back to its queue; null if it holds none.
  virtual Json ReleasePatch(const Field& group) const = 0;
};

}  // namespace jobgate
