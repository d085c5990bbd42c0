#include "engine/judge.h"

#include <algorithm>

#include "engine/ratchet.h"
#include "job/kind/selection.h"
#include "validate/cluster/fit.h"

namespace jobgate {
namespace {

bool AsksForMore(const Workload& job, const Workload& before) {
  const auto moves = [&](const QueueSystem* system) {
    return system->QueueField(job).text() != system->QueueField(before).text();
  };
  if (job.queue.text() != before.queue.text() || std::ranges::any_of(QueueSystems(), moves)) return true;
  if (job.roles.size() != before.roles.size()) return true;
  for (size_t i = 0; i < job.roles.size(); ++i) {
    if (job.roles[i].replicas > before.roles[i].replicas) return true;
    const ResourceList earlier = PodRequests(before.roles[i]);
    for (const auto& [resource, amount] : PodRequests(job.roles[i])) {
      if (amount > earlier[resource]) return true;
    }
  }
  return false;
}

std::vector<Finding> ClusterFindings(const Kind& kind, const Scope& scope, const Workload& job) {
  std::vector<Finding> findings = CheckFit(kind, job,
                                           {.fixed_nodes = HasFixedNodes(scope.policies()),
                                            .node_pools = DeclaredPools(scope.policies()),
                                            .may_list_pods = scope.request().from_file,
                                            .queue_systems = QueueSystems()});
  std::erase_if(findings, [&scope](const Finding& finding) { return scope.LevelOf(finding.rule) == RuleLevel::kOff; });
  for (Finding& finding : findings) {
    if (const std::optional<RuleLevel> level = scope.LevelOf(finding.rule)) {
      finding.severity = *level == RuleLevel::kError ? Severity::kError : Severity::kWarning;
    }
    if (finding.severity == Severity::kError) finding.action = OnUnrunnable(scope);
  }
  return findings;
}

}  // namespace

Action OnUnrunnable(const Scope& scope) {
  std::optional<Action> of_cluster;
  std::optional<Action> of_namespace;
  for (const Policy* policy : scope.policies()) {
    if (policy->on_unrunnable > Action::kWarn && !scope.HoldsWholly(*policy)) continue;
    std::optional<Action>& strictest = policy->own_namespace.empty() ? of_cluster : of_namespace;
    strictest = std::max(strictest, policy->on_unrunnable);
  }
  // A namespace's own policy can only tighten.
  return std::max(of_cluster.value_or(Action::kWarn), of_namespace.value_or(Action::kAudit));
}

bool HasFixedNodes(const std::vector<const Policy*>& policies) {
  return std::ranges::any_of(policies, &Policy::fixed_nodes);
}

std::vector<const fit::NodePool*> DeclaredPools(const std::vector<const Policy*>& policies) {
  std::vector<const fit::NodePool*> pools;
  std::set<std::string_view> names;
  for (const Policy* policy : policies) {
    for (const fit::NodePool& pool : policy->node_pools) {
      if (names.insert(pool.name).second) pools.push_back(&pool);
    }
  }
  return pools;
}

void AddClusterFindings(const Kind& kind, const Scope& scope, const Workload& job, const Workload* before,
                        Verdict& verdict) {
  if (!job.context->has_cluster() && job.gang_queue.nowhere()) return;
  // A controller's child was judged as its parent.
  if (scope.parent_kind() != nullptr) return;
  // A backup or a Helm hook is not ours to judge.
  if (!IsSelected(kind.info(), job) && scope.policies().empty()) return;
  // A queue starts and stops a job with such an update, which adds or removes selectors of its own.
  if (before != nullptr && job.suspend.is_true() != before->suspend.is_true() && !AsksForMore(job, *before)) return;
  // A mistyped value reads as empty, and nothing sound follows from that.
  const auto is_mistyped = [](const Finding& finding) { return finding.action && finding.rule == "schema/type"; };
  if (std::ranges::any_of(verdict.findings, is_mistyped)) return;

  std::vector<Finding> findings = ClusterFindings(kind, scope, job);
  if (before != nullptr && !findings.empty()) {
    const Workload& earlier = AsksForMore(job, *before) ? *before : job;
    ForgiveOldErrors(ClusterFindings(kind, scope, earlier), earlier.root.cell(), findings, job.root.cell());
  }
  const auto known = std::ssize(verdict.findings);
  for (Finding& finding : findings) {
    const auto has_faulted = [&finding](const Finding& other) {
      return other.action && other.policy.empty() && other.path == finding.path;
    };
    if (std::none_of(verdict.findings.begin(), verdict.findings.begin() + known, has_faulted))
      verdict.findings.push_back(std::move(finding));
  }
}

}  // namespace jobgate
