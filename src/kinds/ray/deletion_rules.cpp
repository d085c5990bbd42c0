// What becomes of a RayJob's cluster when the job ends.
#include <map>
#include <utility>

#include "kinds/ray/ray.h"
#include "validate/checks.h"

namespace jobgate::ray {
namespace {

// Each policy removes what the one before it does, and more.
constexpr std::string_view kDeletionOrder[] = {"DeleteWorkers", "DeleteCluster", "DeleteSelf"};

void CheckShutdown(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  const Field shutdown = view.spec["shutdownAfterJobFinishes"];
  if (shutdown.is_true() || out.Broken(shutdown)) return;
  const Field ttl = view.spec["ttlSecondsAfterFinished"];
  if (ttl.integer().value_or(0) > 0) {
    out.Error(ttl, "ttlSecondsAfterFinished delays a shutdown, and the job asks for none",
              "set shutdownAfterJobFinishes: true, or remove ttlSecondsAfterFinished");
  }
  if (job.suspend.is_true() && !view.selects_cluster) {
    out.Error(shutdown, "a RayJob can be suspended only if its cluster may be shut down",
              "set shutdownAfterJobFinishes: true");
  }
}

void CheckDeletionPolicy(const View& view, const Field& policy, Findings& out) {
  if (view.selects_cluster && Contains({"DeleteCluster", "DeleteWorkers"}, policy.text())) {
    out.Error(policy, fmt::format("{} would take apart a cluster that the job only borrows", Show(policy)),
              "use DeleteSelf or DeleteNone");
  } else if (view.autoscales && policy.text() == "DeleteWorkers") {
    out.Error(policy, "DeleteWorkers does not work beside an autoscaler", "use DeleteCluster");
  }
}

void CheckOutcomePolicies(const View& view, const Field& strategy, Findings& out) {
  for (const char* outcome : {"onSuccess", "onFailure"}) {
    const Field policy = strategy[outcome]["policy"];
    if (!policy) {
      out.Error(policy, fmt::format("deletionStrategy has no deletionRules, and no policy {}", outcome),
                "give both onSuccess and onFailure a policy, or use deletionRules");
    } else if (policy.text() == "DeleteNone" && view.spec["shutdownAfterJobFinishes"].is_true()) {
      out.Error(policy, "DeleteNone contradicts shutdownAfterJobFinishes", "remove one of the two");
    }
    CheckDeletionPolicy(view, policy, out);
  }
}

void CheckDeletionRules(const View& view, const Field& rules, Findings& out) {
  std::map<std::string_view, std::map<std::string_view, Field>> delays;  // By outcome, then policy.
  for (const Field rule : rules.items()) {
    const Field condition = rule["condition"];
    if (condition["jobStatus"].exists() == condition["jobDeploymentStatus"].exists()) {
      out.Error(condition, "the condition needs exactly one of jobStatus and jobDeploymentStatus",
                "write exactly one of the two");
      continue;
    }
    CheckDeletionPolicy(view, rule["policy"], out);
    const std::string_view outcome = condition[condition["jobStatus"] ? "jobStatus" : "jobDeploymentStatus"].text();
    if (!delays[outcome].emplace(rule["policy"].text(), condition["ttlSeconds"]).second) {
      out.Error(rule, fmt::format("an earlier rule has {} for {} too", Show(rule["policy"]), Quote(outcome)),
                "remove one");
    }
  }
  for (const auto& [outcome, by_policy] : delays) {
    std::pair<std::string_view, int64_t> previous;
    for (const std::string_view policy : kDeletionOrder) {
      const auto found = by_policy.find(policy);
      if (found == by_policy.end()) continue;
      const int64_t delay = found->second.integer().value_or(0);
      if (delay < previous.second) {
        out.Error(found->second,
                  fmt::format("{} after {} s would come before {} after {} s", policy, delay, previous.first,
                              previous.second),
                  fmt::format("set ttlSeconds to {} or more", previous.second));
      }
      previous = {policy, delay};
    }
  }
}

void CheckDeletionStrategy(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  const Field strategy = view.spec["deletionStrategy"];
  if (!strategy || out.Broken(strategy)) return;
  const Field rules = strategy["deletionRules"];
  if (!rules) return CheckOutcomePolicies(view, strategy, out);
  for (const char* outcome : {"onSuccess", "onFailure"}) RefuseBeside(strategy[outcome], "deletionRules", out);
  if (const Field shutdown = view.spec["shutdownAfterJobFinishes"]; shutdown.is_true())
    RefuseBeside(shutdown, "deletionRules", out);
  CheckDeletionRules(view, rules, out);
}

constexpr Rule kRayDeletionRules[] = {
    {{.id = "ray/shutdown",
      .why = "KubeRay fails a RayJob for good if it is suspended, or has a time to live, without "
             "shutdownAfterJobFinishes.",
      .example = R"(kind: RayJob
spec:
  entrypoint: python train.py
  ttlSecondsAfterFinished: 600
  rayClusterSpec: {headGroupSpec: {template: ...}})",
      .fix = "Set shutdownAfterJobFinishes: true."},
     {CheckShutdown}},
    {{.id = "ray/deletion-strategy",
      .why = "KubeRay fails a RayJob whose deletionStrategy is incomplete, contradicts itself, or removes what is not "
             "the job's own.",
      .example = R"(kind: RayJob
spec:
  entrypoint: python train.py
  deletionStrategy: {onSuccess: {policy: DeleteCluster}}
  rayClusterSpec: {headGroupSpec: {template: ...}})",
      .fix = "Use deletionRules alone, with workers deleted before the cluster, and the cluster before the job."},
     {CheckDeletionStrategy}},
};

}  // namespace

RuleTable DeletionRules() { return kRayDeletionRules; }

}  // namespace jobgate::ray
