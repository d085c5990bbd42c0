#include "controller/stuck_watch.h"

#include <algorithm>

#include "base/text.h"
#include "base/wait.h"
#include "controller/job_pass.h"
#include "controller/steps.h"
#include "diagnose/evidence_types.h"
#include "diagnose/inventory/live_family.h"
#include "engine/scope.h"

namespace jobgate {
namespace {

constexpr std::chrono::milliseconds kShortestSweep{500};
// Screening takes at most this share of a core, and looking at one job this share of the time.
constexpr int kRestFactor = 20;
// A resource that cannot be listed must not silence every job for longer than this.
constexpr std::chrono::seconds kLongestFill{60};
constexpr size_t kLooksPerSweep = 20;
constexpr std::chrono::seconds kFirstRepeat{10};
constexpr std::chrono::seconds kLongestRepeat{600};

// Changes when a look at the API server is likely to show something new.
uint64_t HashOfTrouble(const Workload& job, const Diagnosis& screening, const PolicySet& policies) {
  std::string text = fmt::format("{} {} {}", policies.hash, job.root["metadata"]["generation"].integer().value_or(0),
                                 screening.state.reason);
  for (const Cause& cause : screening.causes) {
    text += fmt::format(" {} {} {}", cause.identity(), OutlookName(cause.outlook), cause.pods);
  }
  return HashText(text) | 1;
}

// The shortest that a policy which surely matches asks for.
std::optional<std::chrono::seconds> StopStuckAfter(const JobPass& pass) {
  const PolicySet& policies = *pass.settings().policies;
  const KindInfo& info = pass.kind().info();
  std::optional<std::chrono::seconds> shortest;
  for (const Policy* policy :
       policies.Matching(JobNamespace(pass.key().namespace_name, *pass.job().context), info.name(), info.group)) {
    if (policy->stop_stuck_after && (!shortest || policy->stop_stuck_after < shortest))
      shortest = policy->stop_stuck_after;
  }
  return policies.loading ? std::nullopt : shortest;
}

}  // namespace

bool StuckWatch::Record::IsDue(Steady::time_point now) const {
  return screened != 0 && now >= not_before && (screened != looked_at || (look_again && now >= *look_again));
}

void StuckWatch::Run(const std::stop_token& stop) {
  while (options_->stuck_after.count() > 0 && SleepFor(kShortestSweep, stop)) {
    if (!election_->leading()) continue;
    Lead(stop);
    records_.clear();
    Publish();
  }
}

void StuckWatch::Lead(const std::stop_token& stop) {
  const FamilyCache families(*client_, *options_->settings.catalog);
  std::chrono::milliseconds rest = kShortestSweep;
  const Steady::time_point began = Steady::now();
  while (SleepFor(rest, stop) && election_->leading()) {
    // Until its parent's kind is listed, a child looks like a job of its own.
    const bool filling = !feed_->settled() && Steady::now() - began < kLongestFill;
    if (filling || !families.settled()) continue;
    const std::shared_ptr<const PolicySet> policies = policies_->Current();
    const Steady::time_point started = Steady::now();
    Screen(families, *policies);
    rest =
        std::max(kShortestSweep, std::chrono::ceil<std::chrono::milliseconds>(kRestFactor * (Steady::now() - started)));
    LookAtDueJobs(families, *policies, stop);
    Publish();
  }
}

void StuckWatch::Screen(const FamilyCache& families, const PolicySet& policies) {
  std::vector<JobKey> jobs = cache_->Unfinished(CurrentTime() - options_->stuck_after);
  std::ranges::stable_sort(jobs, {}, &JobKey::namespace_name);
  std::map<std::string, Record> kept;
  OwnerIndex index(families);
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (i > 0 && jobs[i].namespace_name != jobs[i - 1].namespace_name) index = OwnerIndex(families);
    const std::optional<CachedJob> cached = cache_->FindJob(jobs[i]);
    if (!cached || !cached->summarized) continue;
    Record& record = kept[cached->uid] = std::move(records_[cached->uid]);
    record.key = jobs[i];
    record.kind = cached->served.kind_name();
    try {
      ScreenJob(*cached, policies, index, record);
    } catch (const std::exception&) {
      record.screened = 1;  // The look then meets the same fault, and logs it.
    }
  }
  records_ = std::move(kept);
}

void StuckWatch::ScreenJob(const CachedJob& cached, const PolicySet& policies, OwnerIndex& index,
                           Record& record) const {
  const Catalog& catalog = *options_->settings.catalog;
  const Kind& kind = *cached.served.kind;
  const Tree tree(cached.summary);
  const Workload job = kind.Read(tree.root(), record.key.namespace_name, cache_->store());
  // A child's trouble is told on its parent.
  if (!IsPartOfKnownJob(catalog, kind, job)) {
    const JobFamily family(FamilyTypes(catalog, kind), QueueSystems(), job, index);
    const Diagnosis screening = Diagnose(kind, job, family, nullptr);
    record.pods_watched = family.Knows(kPodType.plural);
    if (screening.in_trouble() || screening.wants_closer_look) {
      // Looking any sooner would cost a call for each job that takes a moment to start.
      const bool may_be_stuck = CurrentTime() - record.well_at > options_->stuck_after;
      record.screened = may_be_stuck ? HashOfTrouble(job, screening, policies) : 0;
      return;
    }
  }
  record = {.key = record.key, .kind = record.kind, .well_at = CurrentTime()};
}

void StuckWatch::LookAtDueJobs(const FamilyCache& families, const PolicySet& policies, const std::stop_token& stop) {
  std::vector<Record*> due;
  for (auto& [uid, record] : records_) {
    if (record.IsDue(Steady::now())) due.push_back(&record);
  }
  std::ranges::stable_sort(due, {}, &Record::last_look);
  due.resize(std::min(due.size(), kLooksPerSweep));
  for (Record* record : due) {
    std::optional<CachedJob> cached = cache_->FindJob(record->key);
    if (!cached || !records_.contains(cached->uid)) continue;
    record->repeats = std::exchange(record->looked_at, record->screened) == record->screened ? record->repeats + 1 : 0;
    record->last_look = Steady::now();
    record->look_again.reset();
    const Reconciler::Outcome outcome = reconciler_->RunPass(record->key, std::move(*cached), policies, stop,
                                                             [&](JobPass& pass) { Look(pass, families, *record); });
    const auto took = std::chrono::ceil<std::chrono::milliseconds>(Steady::now() - record->last_look);
    record->not_before = Steady::now() + kRestFactor * took;
    if (outcome.failed) record->look_again = Steady::now() + DoublingDelay(record->repeats + 1);
    Publish();
    // An operator that is down makes every job stuck at once. Resting spares an API server that is slow to answer.
    if (!SleepFor(took + outcome.retry_after, stop) || !election_->leading()) return;
  }
}

void StuckWatch::Look(JobPass& pass, const FamilyCache& families, Record& record) const {
  if (!pass.ReadLive() || MarkSilentJob(pass)) return;
  // Whatever kept the job from being marked is tried again later, and must not keep its owner from hearing of it.
  const std::optional<Response> unmarked = pass.failure();
  if (unmarked && unmarked->status == 409) return;
  pass.ForgetFailure();

  const Catalog& catalog = *pass.settings().catalog;
  OwnerIndex index(families);
  const JobFamily cached(FamilyTypes(catalog, pass.kind()), QueueSystems(), pass.job(), index);
  const LiveFamily live(pass.client(), catalog, pass.kind(), pass.job(), {.cached = &cached});
  if (const std::optional<Response>& failure = live.failure()) {
    pass.Check(*failure);
    return;
  }
  const Diagnosis diagnosis = Diagnose(pass.kind(), pass.job(), live.family(), &pass.settings());
  const Time now = CurrentTime();
  const auto look_again_in = [&record](std::chrono::seconds delay) {
    record.look_again = std::min(record.look_again.value_or(Steady::time_point::max()), Steady::now() + delay);
  };
  record.rule.clear();
  record.held_gpus = 0;
  if (!diagnosis.is_hopeless() || !record.pods_watched) record.hopeless_since.reset();
  if (!diagnosis.in_trouble()) return;
  look_again_in(std::min(kLongestRepeat, kFirstRepeat * (1 << std::min(record.repeats, 6))));

  const Cause& cause = diagnosis.causes.front();
  if (!diagnosis.IsStuck(now, options_->stuck_after)) {
    look_again_in(cause.since.value_or(now) + options_->stuck_after + std::chrono::seconds(1) - now);
    return;
  }
  record.rule = cause.rule;
  record.held_gpus = diagnosis.held_gpus;
  // With the cause before it in its name, a cause that comes back gets an Event too, and the latest is true.
  const bool is_news = record.announced != cause.identity();
  if (is_news) record.occasion = fmt::format("-{:x}", HashText(record.announced + cause.identity()));
  // An Event expires, and a job may be stuck for days, so each look makes sure that it is there.
  if (pass.Warn(kStuckReason, Describe(cause), record.occasion) && is_news) {
    record.announced = cause.identity();
    pass.LogWithJob(LogLevel::kWarning, "a job is stuck; its Event has the cause", cause.rule);
  }
  if (unmarked) pass.Check(*unmarked);

  if (!diagnosis.is_hopeless() || !record.pods_watched) return;
  const Time since = record.hopeless_since.emplace(record.hopeless_since.value_or(now));
  const std::optional<std::chrono::seconds> after = StopStuckAfter(pass);
  if (!after) return;
  if (now - since < *after) return look_again_in(since + *after - now);
  if (cause.between_crashes) return look_again_in(kFirstRepeat);
  StopJob(pass, kStuckReason, fmt::format("it was stuck for {}: {}", FormatDuration(*after), Describe(cause)));
}

void StuckWatch::Publish() {
  StuckCounts counts;
  for (const auto& [uid, record] : records_) {
    if (record.rule.empty()) continue;
    ++counts.causes[{std::string(record.kind), record.rule}];
    counts.idle_gpus[std::string(record.kind)] += record.held_gpus;
  }
  const std::lock_guard lock(mutex_);
  counts_ = std::move(counts);
}

StuckCounts StuckWatch::Counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

}  // namespace jobgate
