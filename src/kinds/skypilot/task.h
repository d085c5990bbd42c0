#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "job/workload.h"
#include "kinds/skypilot/values.h"

namespace jobgate::skypilot {

// One way to run a task: an entry of `any_of` or `ordered` laid over `resources`, or `resources` alone.
struct Alternative {
  Field base;
  Field entry;  // It is nowhere if the task lists no alternatives.
  Infra infra;

  Field operator[](const char* key) const { return entry[key] ? entry[key] : base[key]; }
  Field accelerators() const;
  // Returns the map to write a field of this alternative into.
  const Field& own() const { return entry.nowhere() ? base : entry; }
};

// What the rules and the defaults need of a task.
struct Task {
  explicit Task(const Field& task_root);

  // Returns each value of `resources.KEY` that some alternative ends up with, once.
  std::vector<Field> InUse(const char* key) const;
  std::vector<Field> AcceleratorsInUse() const;
  // Returns only the first few, for rules whose cost would otherwise be quadratic.
  std::span<const Alternative> first_alternatives() const;

  Field root;
  std::vector<Field> blocks;              // They are `resources`, and then each entry below it.
  std::vector<Alternative> alternatives;  // There is always at least one.

  // SkyPilot itself sent the task, so it has accepted every name in it, whether or not we know that name.
  bool from_skypilot = false;
  bool starts_cluster = true;  // `sky launch` does. A managed job or a service looks after its own clusters.
};

inline constexpr DetailSlot<Task> kTaskSlot;
inline const Task& TaskOf(const Workload& job) { return kTaskSlot.Of(job); }

// Returns a block's `accelerators`, which may also be called `gpus`.
Field AcceleratorsOf(const Field& block);

// Tells a review what came with a task that SkyPilot sent.
class LaunchContext : public ForwardingContext {
 public:
  static constexpr ObjectKey kKey = {.resource = "launches.skypilot"};

  // `request_name` is as in the admin policy protocol; `config` is SkyPilot's own. Borrows `outer`.
  LaunchContext(std::string_view request_name, Json config, const Context& outer);

  Lookup Find(const ObjectKey& key) const override;

 private:
  Document launch_;  // {"request": ..., "skypilot_config": ...}
};

}  // namespace jobgate::skypilot
