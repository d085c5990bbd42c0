#include "kinds/volcano/volcano.h"

#include <algorithm>

#include "base/keyed_hash.h"
#include "defaults/platform.h"
#include "kinds/volcano/job.h"

namespace jobgate::volcano {
namespace {

constexpr std::string_view kHostDnsPolicy = "ClusterFirstWithHostNet";

// The path is built by hand, since asking a Field for its path indexes the whole document.
Path TaskPath(const Task& task) { return {"spec", "tasks", task.index}; }

// A Helm chart writes an empty string for a value that is not set.
bool IsBlank(const Field& field) { return field.is_string() && field.text().empty(); }
bool IsUnset(const Field& field) { return !field || IsBlank(field); }

bool LacksHostDnsPolicy(const Task& task) {
  return task.pod_spec()["hostNetwork"].is_true() && IsUnset(task.pod_spec()["dnsPolicy"]);
}

// The CRD refuses `cpu: 0.5` and a blank enum. Volcano's mutator happens to mend both by rewriting the tasks, but only
// on create and only when it has a task default to add, which after ours it has not.
void MendForCrd(const Task& task, Edits& edits) {
  const auto drop_blank = [&](const Field& field) {
    if (IsBlank(field)) edits.Remove(field.path());
  };
  drop_blank(task.field["topologyPolicy"]);
  drop_blank(task.field["partitionPolicy"]["networkTopology"]["mode"]);
  for (const Field policy : task.field["policies"].items()) drop_blank(policy["event"]);
  RespellFractions(task.field["template"], edits);
}

void WriteTaskDefaults(const Task& task, Edits& edits) {
  if (!task.field.is_object()) return;
  const Path path = TaskPath(task);
  MendForCrd(task, edits);
  if (IsUnset(task.field["name"])) edits.Set(path / "name", task.name);
  edits.Default(path / "maxRetry", kDefaultMaxRetry);
  if (task.minimum >= 0 && task.minimum <= task.replicas && task.minimum <= INT32_MAX) {
    edits.Default(path / "minAvailable", task.minimum);
  }
  if (LacksHostDnsPolicy(task)) edits.Set(path / "template" / "spec" / "dnsPolicy", kHostDnsPolicy);
}

void RestoreMaxRetry(const Field& now, const Field& before, const Path& owner, Edits& edits) {
  const bool unset = !now["maxRetry"] || now["maxRetry"].integer() == 0;
  if (unset && before["maxRetry"].integer() == kDefaultMaxRetry) edits.Set(owner / "maxRetry", kDefaultMaxRetry);
}

void RestoreTaskFields(const Task& task, const Task& before, Edits& edits) {
  if (!task.field.is_object() || task.name != before.name) return;
  const Path path = TaskPath(task);
  RestoreMaxRetry(task.field, before.field, path, edits);
  MendForCrd(task, edits);
  if (before.field["name"] && IsUnset(task.field["name"])) edits.Set(path / "name", task.name);
  // The old value is not restored, since this default follows replicas.
  if (before.field["minAvailable"] && task.minimum >= 0) edits.Default(path / "minAvailable", task.minimum);
  if (LacksHostDnsPolicy(task) && before.pod_spec()["dnsPolicy"].text() == kHostDnsPolicy) {
    edits.Set(path / "template" / "spec" / "dnsPolicy", kHostDnsPolicy);
  }
}

void RestoreClaimNames(const Job& job, const Job& before, Edits& edits) {
  TextMap<std::string_view, std::string_view> claims;
  for (const Field volume : before.spec["volumes"].items()) {
    if (volume["volumeClaim"]) claims.emplace(volume["mountPath"].text(), volume["volumeClaimName"].text());
  }
  for (const Field volume : job.spec["volumes"].items()) {
    const auto claim = claims.find(volume["mountPath"].text());
    if (claim == claims.end() || claim->second.empty() || !volume["volumeClaim"]) continue;
    if (!volume["volumeClaimName"]) edits.Default(volume["volumeClaimName"].path(), claim->second);
  }
}

}  // namespace

void WriteOperatorDefaults(const Workload& workload, Edits& edits) {
  const Job& job = JobOf(workload);
  for (const Task& task : job.tasks) WriteTaskDefaults(task, edits);
  if (IsBlank(job.spec["queue"])) edits.Set({"spec", "queue"}, kDefaultQueue);
  for (const Plugin& plugin : job.plugins) {
    if (!plugin.field) edits.Default(Path{"spec", "plugins"} / plugin.name, Json::array());
  }
  const bool sound = std::ranges::all_of(job.tasks, [](const Task& task) { return task.minimum <= task.replicas; });
  if (sound && job.minimum > 0 && job.minimum <= INT32_MAX) edits.Default({"spec", "minAvailable"}, job.minimum);
}

void RestoreOperatorFields(const Workload& workload, const Workload& before, Edits& edits) {
  const Job& job = JobOf(workload);
  const Job& old_job = JobOf(before);
  if (!job.spec.is_object()) return;
  const Path spec{"spec"};
  RestoreMaxRetry(job.spec, old_job.spec, spec, edits);
  for (const std::string_view key : {"queue", "schedulerName"}) {
    if (old_job.spec[key] && IsUnset(job.spec[key])) edits.Set(spec / key, old_job.spec[key].cell());
  }
  const int64_t minimum = old_job.spec["minAvailable"].integer().value_or(0);
  if (minimum > 0 && !job.spec["minAvailable"]) {
    edits.Default(spec / "minAvailable", std::min(minimum, Gang(job.tasks).replicas));
  }
  for (const Task& task : job.tasks) {
    if (task.index < old_job.tasks.size()) RestoreTaskFields(task, old_job.tasks[task.index], edits);
  }
  for (const Plugin& plugin : job.plugins) {
    if (plugin.field || !old_job.spec["plugins"][plugin.name]) continue;
    edits.Default(spec / "plugins" / plugin.name, Json::array());
  }
  RestoreClaimNames(job, old_job, edits);
}

}  // namespace jobgate::volcano
