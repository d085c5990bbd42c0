#include "controller/reconciler.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/wait.h"
#include "controller/job_pass.h"
#include "controller/steps.h"
#include "job/kind/selection.h"

namespace jobgate {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr int kTriesInVain = 5;

std::set<std::string> NamespacesWithOtherPolicies(const PolicySet& before, const PolicySet& now) {
  using Entries = std::set<std::pair<std::string, std::shared_ptr<const Policy>>>;
  Entries changed;
  std::ranges::set_symmetric_difference(Entries(before.by_namespace.begin(), before.by_namespace.end()),
                                        Entries(now.by_namespace.begin(), now.by_namespace.end()),
                                        std::inserter(changed, changed.end()));
  std::set<std::string> names;
  for (const auto& [name, policy] : changed) names.insert(name);
  return names;
}

}  // namespace

void Reconciler::Notice(const JobKey& key, bool marked) {
  // A new leader replays the whole cache.
  if (!election_->leading()) return;
  queue_.Add(key, marked ? WorkQueue::kUrgent : Steady::now());
  // A child with its job's name speaks for that job.
  for (const Kind* parent : options_->settings.catalog->kinds()) {
    const ChildInfo* namesake = parent->info().namesake();
    if (namesake == nullptr || namesake->type.resource() != key.resource) continue;
    queue_.Add({parent->info().resource(), key.namespace_name, key.name}, Steady::now());
  }
}

Reconciler::Outcome Reconciler::RunPass(const JobKey& key, CachedJob job, const PolicySet& policies,
                                        const std::stop_token& stop, const std::function<void(JobPass&)>& step) {
  Settings settings = options_->settings;
  settings.policies = &policies;
  const StatedContext stated(cache_->store(), settings.versions);
  const NamingContext context(stated, &policies.accelerators);
  const bool summarized = job.summarized;
  JobPass pass(*client_, context, settings, key, std::move(job), writes_);
  try {
    if ((summarized || pass.ReadLive()) && !IsPassedOver(pass.kind().info(), pass.job())) step(pass);
  } catch (const std::exception&) {
    // One odd job must not take the webhook down with it. The text could quote the job, so it is not logged.
    pass.Check({.error = "internal error"});
  }
  Outcome outcome{.wrote = pass.writes() > 0, .wrote_in_vain = pass.wrote_in_vain()};
  if (const std::optional<Response>& failure = pass.failure()) {
    outcome.failed = true;
    outcome.retry_after = failure->retry_after;
    if (failure->status != 404 && failure->status != 409 && !stop.stop_requested()) {
      ++errors_;
      pass.LogWithJob(LogLevel::kWarning, "cannot settle a job; will try again", failure->Brief());
    }
  }
  return outcome;
}

void Reconciler::SettleChangedJobs(const std::stop_token& stop) {
  while (const std::optional<JobKey> key = queue_.Take(stop)) {
    if (election_->leading()) Settle(*key, stop);
    queue_.Done(*key);
  }
}

void Reconciler::Settle(const JobKey& key, const std::stop_token& stop) {
  std::optional<CachedJob> job = cache_->FindJob(key);
  if (!job) return;
  if (const auto allowed = NextWriteAt(job->notes); allowed > Steady::now()) {
    queue_.Add(key, allowed);
    return;
  }
  const std::string uid = job->uid;
  bool announced = false;
  Time next_pod_look;
  const Outcome outcome = RunPass(key, std::move(*job), *policies_->Current(), stop, [&](JobPass& pass) {
    announced = SettleJob(pass);
    next_pod_look = pass.notes().next_pod_look;
    // The wait is a day at most, so that the entry of a deleted job does not stay.
    if (const auto delay = pass.look_again())
      queue_.Add(key, Steady::now() + std::min<std::chrono::seconds>(*delay, 24h));
  });
  int failures = 0;
  cache_->EditNotes(key, uid, [&](JobNotes& notes) {
    notes.mark_announced = notes.mark_announced || announced;
    notes.next_pod_look = next_pod_look;
    if (outcome.wrote) NoteWrite(notes, Steady::now());
    failures = notes.failures = outcome.failed || outcome.wrote_in_vain ? notes.failures + 1 : 0;
  });
  // For a moment after its CRD changes, the API server still prunes by the old schema.
  if (outcome.failed || (outcome.wrote_in_vain && failures < kTriesInVain)) {
    queue_.Add(key, Steady::now() + DoublingDelay(failures));
  }
  SleepFor(outcome.retry_after, stop);
}

void Reconciler::ReplayOnNewPolicy(const std::stop_token& stop) {
  std::shared_ptr<const PolicySet> seen;
  do {
    const auto current = policies_->Current();
    const auto before = std::exchange(seen, current);
    if (before == current) continue;
    if (!before || before->hash != current->hash || before->loading != current->loading) {
      cache_->Replay();
      continue;
    }
    for (const std::string& name : NamespacesWithOtherPolicies(*before, *current)) cache_->Replay({}, name);
  } while (SleepFor(250ms, stop));
}

}  // namespace jobgate
