#include "kinds/volcano/job.h"

#include <algorithm>

#include "base/keyed_hash.h"
#include "base/text.h"
#include "kube/quantity.h"

namespace jobgate::volcano {
namespace {

constexpr size_t kMaxSuggestedTasks = 8;

int64_t DefaultMinimum(const Field& task, int64_t replicas) {
  const Field partitions = task["partitionPolicy"];
  const int64_t least = partitions["minPartitions"].integer().value_or(0);
  return least > 0 ? SaturatingMultiply(least, partitions["partitionSize"].integer().value_or(0)) : replicas;
}

Task ReadTask(const Field& field, size_t index) {
  Task task{.field = field, .index = index, .name = std::string(field["name"].text())};
  if (task.name.empty()) task.name = fmt::format("default{}", index);
  task.replicas = field["replicas"].integer().value_or(0);
  task.minimum = field["minAvailable"].integer().value_or(DefaultMinimum(field, task.replicas));
  return task;
}

std::vector<Mount> ReadMounts(const Job& job) {
  std::vector<Mount> mounts;
  if (job.FindPlugin("svc") != nullptr) mounts.push_back({"/etc/volcano", "svc"});
  if (const Plugin* ssh = job.FindPlugin("ssh")) mounts.push_back({ssh->Flag("ssh-key-file-path").value, "ssh"});
  TextSet<std::string_view> claims;
  for (const Field volume : job.spec["volumes"].items()) {
    // Volcano mounts a claim once, at its first path.
    const std::string_view claim = volume["volumeClaimName"].text();
    if (claim.empty() || claims.insert(claim).second) mounts.push_back({volume["mountPath"].text()});
  }
  std::erase_if(mounts, [](const Mount& mount) { return mount.path.empty(); });
  return mounts;
}

Job ReadSpec(const Field& root) {
  Job job{.spec = root["spec"], .stored = !root["metadata"]["resourceVersion"].text().empty()};
  job.tasks.reserve(job.spec["tasks"].size());
  for (const Field field : job.spec["tasks"].items()) {
    const Task& task = job.tasks.emplace_back(ReadTask(field, job.tasks.size()));
    job.task_indexes.emplace(task.name, task.index);
  }
  job.plugins = ReadPlugins(job.spec["plugins"]);
  job.mounts = ReadMounts(job);
  job.minimum = job.spec["minAvailable"].integer().value_or(0);
  if (job.minimum == 0 && !job.stored) job.minimum = Gang(job.tasks).minimums;
  return job;
}

Role ReadRole(const Task& task, const std::vector<Mount>& mounts) {
  // Each role gets a copy, so a bound keeps reading linear. volcano/mount-path checks them all.
  constexpr size_t kMaxListedMounts = 32;
  Role role(task.name, task.field, task.field["template"]);
  role.replicas_field = task.field["replicas"];
  role.replicas = task.replicas;
  for (size_t i = 0; i < std::min(mounts.size(), kMaxListedMounts); ++i) {
    role.added.mount_paths.emplace_back(mounts[i].path);
  }
  return role;
}

// The pytorch plugin can add an init container that waits for the master, with an image of the author's choice.
void AddPluginImages(const Job& job, Workload& workload) {
  for (const Plugin& plugin : job.plugins) {
    if (plugin.name != "pytorch") continue;
    const PluginFlag& image = plugin.Flag("wait-master-image");
    if (!image.argument) continue;
    const auto alone = std::make_shared<Tree>(Json(image.value), Derivation{.fallback = image.argument.path()});
    workload.choices.images.push_back(workload.derived.emplace_back(alone)->root());
  }
}

// Volcano waits until the awaited task's minimum of pods is ready, so a minimum of 0 holds nothing back.
bool IsHeldBack(const Task& task, const TextSet<std::string_view>& ready_at_once) {
  const Field depends_on = task.field["dependsOn"];
  size_t ready = 0;
  for (const Field name : depends_on["name"].items()) ready += ready_at_once.count(name.text());
  return task.waits() && (depends_on["iteration"].text() == "any" ? ready == 0 : ready < depends_on["name"].size());
}

}  // namespace

std::string_view Task::restart_policy() const {
  const std::string_view written = pod_spec()["restartPolicy"].text();
  return written.empty() ? "Always" : written;
}

Gang::Gang(const std::vector<Task>& tasks) {
  TextSet<std::string_view> ready_at_once;
  for (const Task& task : tasks) {
    if (task.minimum == 0) ready_at_once.insert(task.name);
  }
  for (const Task& task : tasks) {
    held_back.push_back(IsHeldBack(task, ready_at_once));
    replicas = SaturatingAdd(replicas, task.replicas);
    minimums = SaturatingAdd(minimums, task.minimum);
    if (held_back.back()) {
      waiting_minimums = SaturatingAdd(waiting_minimums, task.minimum);
    } else {
      replicas_at_start = SaturatingAdd(replicas_at_start, task.replicas);
    }
  }
}

int64_t Gang::LargestThatStarts() const {
  // From the sum of the minimums upwards, the scheduler also demands each task's own minimum.
  return waiting_minimums > 0 ? std::min(replicas_at_start, SaturatingAdd(minimums, -1)) : replicas_at_start;
}

const Task* Job::FindTask(std::string_view name) const {
  const auto found = task_indexes.find(std::string(name));
  return found == task_indexes.end() ? nullptr : &tasks[found->second];
}

const Plugin* Job::FindPlugin(std::string_view name) const {
  const auto found = std::ranges::find(plugins, name, &Plugin::name);
  return found == plugins.end() ? nullptr : &*found;
}

Workload ReadJob(const Field& root, std::string_view namespace_name, const Context& context) {
  Workload workload(root, namespace_name, context);
  Job job = ReadSpec(root);
  workload.roles.reserve(job.tasks.size());
  for (const Task& task : job.tasks) {
    workload.roles.push_back(ReadRole(task, job.mounts));
    workload.deadlines.push_back(task.pod_spec()["activeDeadlineSeconds"]);
  }
  workload.queue = job.spec["queue"];
  workload.gang_queue = workload.queue;
  workload.default_queue = kDefaultQueue;
  workload.waits_in_gang_queue = true;
  for (const Field volume : job.spec["volumes"].items()) {
    workload.owns_claims = workload.owns_claims || volume["volumeClaim"];
  }
  workload.priority_class = job.spec["priorityClassName"];
  workload.ttl = job.spec["ttlSecondsAfterFinished"];
  AddPluginImages(job, workload);
  ReadWiring(job, workload);
  kJobSlot.Fill(workload, std::move(job));
  return workload;
}

std::string_view SchedulerOf(const Job& job, const Task& task) {
  for (const Field& field : {task.pod_spec()["schedulerName"], job.spec["schedulerName"]}) {
    if (!field.text().empty()) return field.text();
  }
  return kSchedulerName;
}

bool MayUseGangs(const Job& job) {
  return std::ranges::any_of(job.tasks,
                             [&](const Task& task) { return SchedulerOf(job, task) != "default-scheduler"; });
}

bool TaskNamesAreKnown(const Job& job, const Findings& out) {
  return !job.tasks.empty() && job.task_indexes.size() == job.tasks.size() &&
         std::ranges::none_of(job.tasks, [&](const Task& task) { return out.Broken(task.field["name"]); });
}

bool ReplicasAreKnown(const Job& job, const Findings& out) {
  return !job.tasks.empty() &&
         std::ranges::none_of(job.tasks, [&](const Task& task) { return out.Broken(task.field["replicas"]); });
}

std::string SuggestTask(const Job& job, std::string_view name) {
  if (job.tasks.empty() || job.tasks.size() > kMaxSuggestedTasks) return "use the name of one of the tasks";
  std::vector<std::string_view> names;
  names.reserve(job.tasks.size());
  for (const Task& task : job.tasks) names.emplace_back(task.name);
  return SuggestOneOf(name, names);
}

std::vector<Field> EventsOf(const Field& policy) {
  std::vector<Field> events;
  if (policy["event"]) events.push_back(policy["event"]);
  for (const Field event : policy["events"].items()) events.push_back(event);
  return events;
}

Field PolicyFor(const Field& policies, std::string_view event) {
  for (const Field policy : policies.items()) {
    for (const Field& listed : EventsOf(policy)) {
      if (listed.text() == event || listed.text() == "*") return policy;
    }
  }
  return {};
}

}  // namespace jobgate::volcano
