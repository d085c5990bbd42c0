#include "kinds/skypilot/rules.h"
#include "validate/checks.h"

namespace jobgate::skypilot {
namespace {

bool CheckBounds(const Field& least, const Field& most, Findings& out) {
  if (!least.integer() || !most.integer() || least.integer() <= most.integer()) return true;
  out.Error(most,
            fmt::format("{} is {}, which is below {} ({})", FieldName(most), Show(most), FieldName(least), Show(least)),
            fmt::format("set it to {} or more", Show(least)));
  return false;
}

void CheckReplicaPolicy(const Field& policy, Findings& out) {
  const Field least = policy["min_replicas"];
  const Field most = policy["max_replicas"];
  const Field target = policy["target_qps_per_replica"];
  if (out.Broken(policy) || !CheckBounds(least, most, out)) return;
  if (target && !most) {
    out.Error(most, "a service that scales on target_qps_per_replica has no upper bound", "set max_replicas");
  } else if (!target && most && most.integer() != least.integer()) {
    out.Error(target, "min_replicas and max_replicas differ, but nothing says when to scale",
              "set target_qps_per_replica");
  }
}

void CheckPool(const Field& pool, Findings& out) {
  if (!pool.is_object() || out.Broken(pool) || !CheckBounds(pool["min_workers"], pool["max_workers"], out)) return;
  if (pool["max_workers"]) return;
  if (pool["min_workers"] || pool["queue_length_threshold"]) {
    out.Error(pool["max_workers"], "a pool that scales has no upper bound", "set max_workers");
  } else if (!pool["workers"]) {
    out.Error(pool["workers"], "the pool has no size", "set workers, or min_workers and max_workers");
  }
}

void CheckProbe(const Field& probe, Findings& out) {
  const Field path = probe.is_object() ? probe["path"] : probe;
  if (!path.is_string() || path.text().starts_with('/') || path.text().starts_with('$')) return;
  out.Error(path, fmt::format("the probe's path {} does not start with a slash", Show(path)), "write it like /health");
}

void CheckService(const Workload& job, Findings& out) {
  const Field service = job.root["service"];
  if (service && job.root["pool"]) {
    out.Error(job.root["pool"], "a task cannot be both a service and a pool", "keep one of service and pool");
    return;
  }
  if (service["replicas"] && service["replica_policy"]) {
    out.Error(service["replicas"], "replicas cannot be set together with replica_policy",
              "remove it, and set replica_policy.min_replicas");
  }
  CheckProbe(service["readiness_probe"], out);
  CheckReplicaPolicy(service["replica_policy"], out);
  CheckPool(job.root["pool"], out);
}

constexpr Rule kServiceRules[] = {
    {{.id = "skypilot/service",
      .why = "A task is at most one of a service and a pool, with either a fixed size or bounds to scale between.",
      .example = "service:\n  replica_policy: {min_replicas: 4, max_replicas: 2}",
      .fix = "Set a fixed size, or both bounds and what to scale on."},
     {CheckService}},
};

}  // namespace

RuleTable ServiceRules() { return kServiceRules; }

}  // namespace jobgate::skypilot
