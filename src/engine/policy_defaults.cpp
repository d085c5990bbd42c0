#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "engine/defaulting.h"
#include "engine/judge.h"
#include "engine/kueue.h"
#include "policy/namespace_defaults.h"

namespace jobgate {
namespace {

using DefaultsList = std::vector<PlatformDefaults>;

// A plain `queue` may be meant for Volcano, in a cluster where nothing would resume the job.
bool MeansKueue(const PlatformDefaults& defaults, const Workload& job) {
  if (defaults.labels.contains(std::string(kKueueQueueLabel))) return true;
  if (defaults.queue.empty() || defaults.queue_system == QueueSystem::kGang) return false;
  return defaults.queue_system == QueueSystem::kKueue || KueueIsInstalled(job);
}

void WriteDefaultsOf(const Scope& scope, const PlatformDefaults& defaults, Draft& draft) {
  const Kind& kind = *scope.request().kind;
  draft.Edit([&](const Workload& job, Edits& edits) {
    if (!scope.starts_pods()) return kind.WritePlatformDefaults(job, {.env = defaults.env}, edits);
    if (NamesPrebuiltWorkload(job)) return kind.WritePlatformDefaults(job, WithoutPodDefaults(defaults), edits);
    kind.WritePlatformDefaults(job, defaults, edits);
  });
}

// Whether a plain `queue` would go to the kind's own field, which nothing in this cluster reads.
bool WouldMissKueue(const Kind& kind, const PlatformDefaults& defaults, const Workload& job) {
  return !defaults.queue.empty() && defaults.queue_system == QueueSystem::kEither && !job.labels[kKueueQueueLabel] &&
         !defaults.labels.contains(std::string(kKueueQueueLabel)) && !job.queue.nowhere() && !job.suspend.nowhere() &&
         job.queue.path() != job.labels[kKueueQueueLabel].path() && OnlyKueueCanQueue(kind, job, defaults.queue);
}

void WriteInTurn(const Scope& scope, std::span<const PlatformDefaults> list, Draft& draft) {
  for (const PlatformDefaults& defaults : list) {
    if (WouldMissKueue(*scope.request().kind, defaults, draft.job())) {
      // Kueue manages Kubeflow's kinds only if it is set up to, so it is left to suspend the job itself.
      PlatformDefaults for_kueue = defaults;
      for_kueue.queue_system = QueueSystem::kKueue;
      WriteDefaultsOf(scope, for_kueue, draft);
      continue;
    }
    const bool had_label = draft.job().labels[kKueueQueueLabel].exists();
    WriteDefaultsOf(scope, defaults, draft);
    if (!had_label && draft.job().labels[kKueueQueueLabel] && MeansKueue(defaults, draft.job()))
      draft.Edit(SuspendForKueue);
  }
}

// Each of `all`'s values, as a change that adds just that one to other defaults.
std::vector<std::function<void(PlatformDefaults&)>> EachValueOf(const PlatformDefaults& all) {
  using Defaults = PlatformDefaults;
  std::vector<std::function<void(Defaults&)>> adders;
  for (const auto map : {&Defaults::labels, &Defaults::annotations, &Defaults::env, &Defaults::gpu_node_selector}) {
    for (const auto& entry : all.*map) adders.emplace_back([map, &entry](Defaults& to) { (to.*map).insert(entry); });
  }
  for (const auto number : {&Defaults::ttl_seconds, &Defaults::deadline_seconds, &Defaults::autostop_minutes}) {
    if (all.*number) adders.emplace_back([number, &all](Defaults& to) { to.*number = all.*number; });
  }
  for (const std::string& name : all.image_pull_secrets)
    adders.emplace_back([&name](Defaults& to) { to.image_pull_secrets.push_back(name); });
  for (const Json& each : all.gpu_tolerations)
    adders.emplace_back([&each](Defaults& to) { to.gpu_tolerations.push_back(each); });
  if (!all.queue.empty()) adders.emplace_back([&all](Defaults& to) { to.queue = all.queue; });
  if (all.shared_memory) adders.emplace_back([](Defaults& to) { to.shared_memory = true; });
  return adders;
}

// `all` with none of those values. What is left says how to write them.
PlatformDefaults WithoutValues(PlatformDefaults all) {
  all.labels = all.annotations = all.env = all.gpu_node_selector = {};
  all.ttl_seconds = all.deadline_seconds = all.autostop_minutes = std::nullopt;
  all.image_pull_secrets.clear();
  all.gpu_tolerations.clear();
  all.queue.clear();
  all.shared_memory = false;
  return all;
}

// The first `own` of `list` are the namespace's. Takes from them each value that would break a cluster's requirement.
void DropRefusedValues(const Scope& scope, const Draft& draft, DefaultsList& list, size_t own) {
  const Judge judge(scope.request(), scope.settings(), scope);
  const auto broken = [&] {
    Draft trial(draft.object(), scope.request(), *draft.job().context);
    WriteInTurn(scope, list, trial);
    return judge.BrokenClusterRequirements(trial.job());
  };
  const auto with_all = broken();
  if (with_all.empty()) return;
  const DefaultsList wanted(list.begin(), list.begin() + static_cast<ptrdiff_t>(own));
  std::ranges::transform(wanted, list.begin(), WithoutValues);
  auto so_far = broken();
  if (std::ranges::includes(so_far, with_all)) {
    std::ranges::copy(wanted, list.begin());
    return;
  }
  Budget::Announce(Budget::kHeavy);
  for (size_t i = 0; i < own; ++i) {
    for (const auto& add : EachValueOf(wanted[i])) {
      PlatformDefaults before = list[i];
      add(list[i]);
      if (auto now = broken(); std::ranges::includes(so_far, now)) {
        so_far = std::move(now);
      } else {
        list[i] = std::move(before);
      }
    }
  }
}

}  // namespace

bool HasDefaultKueueQueue(const Scope& scope, const Workload& job) {
  const auto gives_one = [&](const Policy* policy) { return policy->defaults && MeansKueue(*policy->defaults, job); };
  if (std::ranges::none_of(scope.policies(), gives_one)) return false;
  // A large job may have had no room for the record of its defaults.
  constexpr size_t kSurelyRecorded = size_t{64} << 10;
  if (DumpJson(job.root.json()).size() > kSurelyRecorded) return true;
  const Json authored = WithoutPolicyDefaults(job);
  return !Tree(authored).root()["metadata"]["labels"][kKueueQueueLabel];
}

void WritePolicyDefaults(const Scope& scope, Draft& draft) {
  std::vector<const Policy*> policies = scope.policies();
  SortForDefaults(policies);
  DefaultsList list;
  size_t own = 0;
  for (const Policy* policy : policies) {
    if (!policy->defaults) continue;
    bool unknown = false;
    list.push_back(ForNamespace(*policy->defaults, scope.job_namespace(), unknown));
    if (unknown) scope.NoteUnknownNamespace("a default of policy " + policy->name);
    if (!policy->own_namespace.empty()) ++own;
  }
  if (own > 0) DropRefusedValues(scope, draft, list, own);
  WriteInTurn(scope, list, draft);
}

}  // namespace jobgate
