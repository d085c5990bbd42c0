#include "engine/parent_limits.h"

#include <algorithm>

#include "base/text.h"
#include "engine/ratchet.h"
#include "kube/owner.h"

namespace jobgate {

void JudgeByParentLimits(const Scope& scope, const Workload& now, const Workload& before, Verdict& verdict) {
  const Settings& settings = scope.settings();
  if (verdict.decision == Decision::kDeny || scope.parent_kind() != nullptr || settings.policies == nullptr) return;
  const Kind& kind = *scope.request().kind;
  // The stored reference counts, since the same edit could remove it.
  const Kind* parent = kind.info().is_training ? settings.catalog->KindOfOwner(kind, before.root) : nullptr;
  if (parent == nullptr || !parent->info().selector.empty()) return;

  // Policies and exceptions match by the parent's kind and name.
  const Owner owner = OwnerOf(before.root);
  const Document named = MakeDocument({{"metadata", {{"name", owner.name}}}});
  Request request = scope.request();
  request.kind = parent;
  request.object = named.get();
  const Scope of_parent(request, settings, *now.context);
  const auto has_judged = [&scope](const std::string& policy) {
    return std::ranges::count(scope.policies(), policy, &Policy::name) > 0;
  };
  if (std::ranges::all_of(of_parent.policies(), has_judged, &Policy::name)) return;

  const Judge judge(request, settings, of_parent);
  std::vector<Finding> found = judge.SizeOnly(now).findings;
  std::erase_if(found, [&](const Finding& finding) { return has_judged(finding.policy); });
  if (!found.empty()) KeepNewExcess(found, judge.SizeOnly(before).findings);
  if (found.empty()) return;
  // An operator whose account is unknown may pass on a size that its job has by someone's exception.
  const Lookup stored = now.context->Find({parent->info().resource(), now.namespace_name, owner.name});
  if (stored.object) {
    const Tree tree(stored.object);
    if (owner.Is(tree.root()))
      KeepNewExcess(found, judge.SizeOnly(parent->Read(tree.root(), now.namespace_name, *now.context)).findings);
  }
  KeepTightestCaps(of_parent, found);
  for (Finding& finding : found)
    finding.message += fmt::format("; this is a part of the {} {}", parent->info().kind, Quote(owner.name));
  AddPolicyRemarks(of_parent, found);
  verdict.decision = std::max(verdict.decision, DecisionFor(found));
  std::ranges::move(found, std::back_inserter(verdict.findings));
}

}  // namespace jobgate
