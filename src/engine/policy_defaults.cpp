#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "base/text.h"
#include "engine/defaulting.h"
#include "engine/judge.h"
#include "engine/run_clock.h"
#include "policy/namespace_policy.h"

namespace jobgate {
namespace {

using DefaultsList = std::vector<PlatformDefaults>;

void WriteDefaultsOf(const Scope& scope, const PlatformDefaults& defaults, Draft& draft) {
  const Kind& kind = *scope.request().kind;
  draft.Edit([&](const Workload& job, Edits& edits) {
    if (!scope.starts_pods()) return kind.WritePlatformDefaults(job, {.env = defaults.env}, edits);
    if (PodsAreFrozen(job)) return kind.WritePlatformDefaults(job, WithoutPodDefaults(defaults), edits);
    kind.WritePlatformDefaults(job, defaults, edits);
  });
}

// A plain `queue` goes to the kind's own field, which nothing in this cluster may read. Returns the one system that the
// cluster shows, if that reads another field, and else null.
const QueueSystem* SystemInPlaceOfOwnField(const KindInfo& kind, const PlatformDefaults& defaults,
                                           const Workload& job) {
  const Field label = job.labels[kJobQueueLabel];
  if (defaults.queue.empty() || defaults.queue_system != nullptr || label ||
      defaults.labels.contains(std::string(kJobQueueLabel)))
    return nullptr;
  if (job.queue.nowhere() || job.suspend.nowhere() || job.queue.path() == label.path() || !job.default_queue.empty())
    return nullptr;
  // A declared kind's own queue may be of any system.
  if (BuiltInCatalog().Find(kind.api_version(), kind.kind) == nullptr) return nullptr;
  std::vector<const QueueSystem*> shown;
  for (const QueueSystem* system : QueueSystems()) {
    const QueueSystemInfo& info = system->info();
    if (info.must_be_stated) continue;
    const bool is_named = !info.scheduler_name.empty() && NamesScheduler(job, info.scheduler_name);
    if (is_named || IsServed(info.queue_type, job, defaults.queue)) shown.push_back(system);
  }
  const Field field = shown.size() == 1 ? shown[0]->QueueField(job) : Field();
  return field.nowhere() || field.path() == job.queue.path() ? nullptr : shown[0];
}

void WriteInTurn(const Scope& scope, std::span<const PlatformDefaults> list, Draft& draft) {
  for (const PlatformDefaults& defaults : list) {
    if (const QueueSystem* system = SystemInPlaceOfOwnField(scope.request().kind->info(), defaults, draft.job())) {
      // The system manages such a kind only if it is set up to, so it is left to hold the job itself.
      PlatformDefaults for_system = defaults;
      for_system.queue_system = system;
      WriteDefaultsOf(scope, for_system, draft);
      continue;
    }
    const bool may_get_label = !draft.job().labels[kJobQueueLabel] &&
                               (!defaults.queue.empty() || defaults.labels.contains(std::string(kJobQueueLabel)));
    WriteDefaultsOf(scope, defaults, draft);
    if (may_get_label && draft.job().labels[kJobQueueLabel]) HoldInQueue(defaults, draft);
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

bool PodsAreFrozen(const Workload& job) {
  return std::ranges::any_of(QueueSystems(), [&](const QueueSystem* system) { return system->FreezesPods(job); });
}

void HoldInQueue(const PlatformDefaults& defaults, Draft& draft) {
  for (const QueueSystem* system : QueueSystems()) {
    if (system->IsMeantBy(defaults, draft.job()))
      draft.Edit([&](const Workload& job, Edits& edits) { system->Hold(job, edits); });
  }
}

bool SkipsDefaultQueue(const QueueSystem& system, const Scope& scope, const Workload& job) {
  // Anyone can write an owner reference, so what is inside a queued wrapper is known by the account that writes it.
  if (Contains(scope.settings().UsersOf(system.info().wrapper), scope.request().user.name)) return false;
  const auto gives_one = [&](const Policy* policy) {
    return policy->defaults && scope.HoldsWholly(*policy) && system.IsMeantBy(*policy->defaults, job);
  };
  if (!system.LacksGate(scope.request().kind->info().type(), job) || std::ranges::none_of(scope.policies(), gives_one))
    return false;
  const Request& request = scope.request();
  const std::string_view label = system.info().queue_label;
  if (request.old_object == nullptr) return HasDefaultLabel(job, label);
  // The mutator restores the label by the stored record, whatever record the update comes with.
  const Draft before(*request.old_object, request, *job.context);
  return !system.LacksGate(request.kind->info().type(), before.job()) &&
         (HasDefaultLabel(job, label) || HasDefaultLabel(before.job(), label));
}

void WritePolicyDefaults(const Scope& scope, Draft& draft) {
  std::vector<const Policy*> policies = scope.policies();
  SortForDefaults(policies);
  DefaultsList list;
  size_t own = 0;
  for (const Policy* policy : policies) {
    if (!policy->defaults || !scope.HoldsWholly(*policy)) continue;
    bool unknown = false;
    list.push_back(ForNamespace(*policy->defaults, scope.job_namespace(), unknown));
    list.back().deadline_is_operators = !WouldKeepAnnotatedDeadline(scope, draft.job());
    if (unknown) scope.NoteUnknownNamespace("a default of policy " + policy->name);
    if (!policy->own_namespace.empty()) ++own;
  }
  if (own > 0) DropRefusedValues(scope, draft, list, own);
  WriteInTurn(scope, list, draft);
}

}  // namespace jobgate
