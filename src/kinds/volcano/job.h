#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/keyed_hash.h"
#include "job/findings.h"
#include "job/workload.h"
#include "kinds/volcano/plugins.h"
#include "queues/volcano/names.h"

namespace jobgate::volcano {

inline constexpr int64_t kDefaultMaxRetry = 3;

// An item of spec.tasks, with Volcano's defaults applied. Workload::roles has the same order.
struct Task {
  Field field;
  size_t index = 0;
  std::string name;
  int64_t replicas = 0;
  int64_t minimum = 0;

  Field pod_spec() const { return field["template"]["spec"]; }
  bool waits() const { return field["dependsOn"]["name"].size() > 0; }
  // Returns Always, a pod's default, if the template has none.
  std::string_view restart_policy() const;
};

// The sums over all tasks that the gang scheduler compares with spec.minAvailable.
struct Gang {
  explicit Gang(const std::vector<Task>& tasks);

  // Returns the greatest spec.minAvailable that lets the first pods start, when some tasks wait for others.
  int64_t LargestThatStarts() const;

  int64_t replicas = 0;
  int64_t minimums = 0;
  std::vector<bool> held_back;    // It says for each task whether its pods are made only once other pods run.
  int64_t replicas_at_start = 0;  // It counts the pods of the tasks that are not held back.
  int64_t waiting_minimums = 0;
};

// A path at which Volcano mounts something in every pod.
struct Mount {
  std::string_view path;
  std::string_view plugin;  // It is empty for an item of spec.volumes, which init containers do not get.
};

// What the reader works out from a Volcano job for its rules.
struct Job {
  // Returns the first task of that name, or null if there is none.
  const Task* FindTask(std::string_view name) const;
  // Returns null unless the plugin is on, whether the job asks for it or another plugin does.
  const Plugin* FindPlugin(std::string_view name) const;

  Field spec;
  std::vector<Task> tasks;
  TextMap<std::string, size_t> task_indexes;
  std::vector<Plugin> plugins;
  std::vector<Mount> mounts;
  int64_t minimum = 0;
  bool stored = false;  // It came from a cluster, so defaults were applied long ago and zeros may be left out.
};

Workload ReadJob(const Field& root, std::string_view namespace_name, const Context& context);

// ReadJob fills this slot.
inline constexpr DetailSlot<Job> kJobSlot;
inline const Job& JobOf(const Workload& job) { return kJobSlot.Of(job); }

// Returns the scheduler of a task's pods.
std::string_view SchedulerOf(const Job& job, const Task& task);
// Returns false if every pod goes to Kubernetes' own scheduler, which knows no gangs.
bool MayUseGangs(const Job& job);

// Whether there are tasks and all have sound names, so that a name that is not found is really missing.
bool TaskNamesAreKnown(const Job& job, const Findings& out);
// Whether there are tasks and all have sound replicas, so that sums of them mean something.
bool ReplicasAreKnown(const Job& job, const Findings& out);
// Returns the fix for a name that no task has.
std::string SuggestTask(const Job& job, std::string_view name);

// Tells the roles how the job's plugins join their pods.
void ReadWiring(const Job& job, Workload& workload);

// Returns a policy's `event`, and the items of its `events`.
std::vector<Field> EventsOf(const Field& policy);

// Returns the first policy that reacts to `event`, by name or by "*". The result is missing if none does.
Field PolicyFor(const Field& policies, std::string_view event);

}  // namespace jobgate::volcano
