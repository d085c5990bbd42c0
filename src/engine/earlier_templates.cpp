#include "engine/earlier_templates.h"

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "document/edits.h"
#include "engine/judge.h"
#include "engine/ratchet.h"
#include "job/kind/selection.h"
#include "kinds/workloads/held_rollout.h"

namespace jobgate {
namespace {

bool LimitsWholeSize(const Policy* policy) {
  return policy->limits.gpus || policy->limits.replicas || !policy->limits.resources.empty();
}

}  // namespace

void JudgeEarlierTemplates(const Scope& scope, const Workload& now, const Workload& before, Verdict& verdict) {
  if (verdict.decision == Decision::kDeny || !workloads::GrowsHeldRollout(now.root, before.root)) return;
  if (std::ranges::none_of(scope.policies(), LimitsWholeSize) &&
      std::ranges::none_of(scope.set_aside(), LimitsWholeSize))
    return;
  const workloads::HeldRollout held = workloads::FindHeldRollout(now, before);
  if (!held.unchecked.empty()) verdict.AddUnchecked(held.unchecked);

  // The object is judged with a role for each template, and is selected if any of them would select it.
  Request request = scope.request();
  request.object = nullptr;
  Workload grown = now;
  Workload stored = now;
  grown.roles.clear();
  stored.roles.clear();
  std::deque<Tree> versions;
  for (const workloads::HeldRollout::Pods& pods : held.pods) {
    Edits edits(now.root.cell());
    if (pods.pod_template) edits.Set({"spec", "template"}, *pods.pod_template);
    Workload version =
        request.kind->Read(versions.emplace_back(edits.result()).root(), now.namespace_name, *now.context);
    if (IsSelected(request.kind->info(), version)) request.object = &version.root.cell();
    version.roles.front().name = pods.name;
    grown.roles.emplace_back(version.roles.front()).replicas = pods.now;
    stored.roles.emplace_back(version.roles.front()).replicas = pods.before;
  }
  if (request.object == nullptr) return;

  const Scope selected(request, scope.settings(), *now.context);
  const Judge judge(request, scope.settings(), selected);
  std::vector<Finding> found = judge.SizeOnly(grown).findings;
  KeepNewExcess(found, judge.SizeOnly(stored).findings);
  KeepNewExcess(found, verdict.findings);
  KeepTightestCaps(selected, found);
  for (Finding& finding : found) {
    finding.path = {"spec", "replicas"};
    finding.message += fmt::format("; {}", held.reason);
    finding.fix = fmt::format("{}, or use fewer replicas", held.fix);
  }
  AddPolicyRemarks(selected, found);
  verdict.decision = std::max(verdict.decision, DecisionFor(found));
  std::ranges::move(found, std::back_inserter(verdict.findings));
}

}  // namespace jobgate
