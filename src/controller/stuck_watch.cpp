#include "controller/stuck_watch.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/wait.h"
#include "controller/config_reader.h"
#include "controller/job_pass.h"
#include "controller/steps.h"
#include "diagnose/evidence_types.h"
#include "diagnose/inventory/live_family.h"
#include "diagnose/stuck_event.h"
#include "engine/scope.h"
#include "job/kind/selection.h"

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
// A job is watched for this long after one of its pods was replaced.
constexpr std::chrono::minutes kTimeToSettle{10};
// A stop waits for a look at the jobs whose trouble began this close to its own.
constexpr std::chrono::minutes kTogether{5};
// A cause that stands in this many namespaces at once is taken for an outage, whenever each job met it.
constexpr size_t kSeveralNamespaces = 3;

// Changes when a look at the API server is likely to show something new.
uint64_t HashOfTrouble(const Workload& job, const Diagnosis& screening, const PolicySet& policies) {
  std::string text = fmt::format("{} {} {}", policies.hash, job.root["metadata"]["generation"].integer().value_or(0),
                                 screening.state.reason);
  for (const Cause& cause : screening.causes) {
    text += fmt::format(" {} {} {}", cause.identity(), OutlookName(cause.outlook), cause.pods);
  }
  return HashText(text) | 1;
}

// Returns the shortest onStuck.after of the policies that surely match.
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

void StuckWatch::Record::LookAgainIn(std::chrono::seconds delay) {
  look_again = std::min(look_again.value_or(Steady::time_point::max()), Steady::now() + delay);
}

bool StuckWatch::Record::BeganWith(const Record& other) const {
  return std::chrono::abs(troubled_at - other.troubled_at) <= kTogether;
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
  const NamingContext named(cache_->store(), &policies.accelerators);
  const Workload job = kind.Read(tree.root(), record.key.namespace_name, named);
  const Time now = CurrentTime();
  // A child's trouble is told on its parent.
  if (!IsPassedOver(kind.info(), job) && !IsPartOfKnownJob(catalog, kind, job)) {
    const JobFamily family(FamilyTypes(catalog, kind), QueueSystems(), job, index);
    const Diagnosis screening = Diagnose(kind, job, family, nullptr);
    record.pods_watched = family.Knows(kPodType.plural);
    Record::Pods pods{.replaced_at = record.pods.replaced_at};
    for (const JobFamily::Member& member : family.members()) {
      if (member.resource != kPodType.plural) continue;
      pods.hash ^= HashText(member.uid());
      ++pods.count;
    }
    if (pods.hash != record.pods.hash && pods.count <= record.pods.count) pods.replaced_at = now;
    record.pods = pods;
    const bool is_troubled = screening.in_trouble() || screening.wants_closer_look;
    const bool is_unsettled = now - pods.replaced_at < kTimeToSettle && !job.suspend.is_true();
    if (!is_troubled) {
      record.well_at = now;
      record.troubled_at = {};
      record.was_judged = false;
      record.stop.reset();
    } else if (record.troubled_at == Time()) {
      record.troubled_at = now;
    }
    if (is_troubled || is_unsettled) {
      // Looking any sooner would cost a call for each job that takes a moment to start.
      const bool lasts = now - record.well_at > options_->stuck_after;
      const auto replaced = static_cast<uint64_t>(pods.replaced_at.time_since_epoch().count());
      const uint64_t trouble = lasts ? HashOfTrouble(job, screening, policies) : 1;
      record.screened = lasts || is_unsettled ? trouble ^ (replaced << 1) : 0;
      return;
    }
  }
  record = {.key = record.key, .kind = record.kind, .well_at = now, .pods = record.pods};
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
    record->was_judged = CurrentTime() - record->well_at > options_->stuck_after;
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
  const PodLedger::View with_pods(*pass.job().context, families.ledger());
  std::optional<std::chrono::seconds> after = record.pods_watched ? StopStuckAfter(pass) : std::nullopt;
  // Only a stop needs proof that a Secret is missing.
  const ConfigReader with_config(with_pods, pass.client());
  Workload job = pass.job();
  job.context = after ? static_cast<const Context*>(&with_config) : &with_pods;
  const Diagnosis diagnosis = Diagnose(pass.kind(), job, live.family(), &pass.settings());
  const Time now = CurrentTime();
  record.rule.clear();
  record.held_gpus = 0;
  if (!diagnosis.is_hopeless()) after.reset();
  if (!after || (record.stop && record.stop->rule != diagnosis.causes.front().rule)) record.stop.reset();
  if (diagnosis.causes.empty()) return;
  const Cause& cause = diagnosis.causes.front();
  // A pod that is starting may come to grief with nothing but an Event to show for it.
  if (!diagnosis.in_trouble() && cause.rule != stuck::kStarting) return;
  record.LookAgainIn(std::min(kLongestRepeat, kFirstRepeat * (1 << std::min(record.repeats, 6))));
  if (!diagnosis.in_trouble()) return;
  if (now - record.well_at <= options_->stuck_after && cause.rule != stuck::kRestartLoop) return;
  if (!diagnosis.IsStuck(now, options_->stuck_after)) {
    record.was_judged = false;
    return record.LookAgainIn(cause.since.value_or(now) + options_->stuck_after + std::chrono::seconds(1) - now);
  }
  record.rule = cause.rule;
  record.held_gpus = diagnosis.held_gpus;
  // With the cause before it in its name, a cause that comes back gets an Event too, and the latest is true.
  const bool is_news = record.announced != cause.identity();
  if (is_news) record.occasion = fmt::format("-{:x}", HashText(record.announced + cause.identity()));
  // An Event expires, and a job may be stuck for days, so each look makes sure that it is there.
  const Json annotations = {{stuck::kOutlookAnnotation, OutlookName(cause.outlook)}};
  if (pass.Warn(kStuckReason, Describe(cause), record.occasion, annotations) && is_news) {
    record.announced = cause.identity();
    pass.LogWithJob(LogLevel::kWarning, "a job is stuck; its Event has the cause", cause.rule);
    if (with_config.was_forbidden() && cause.blame == Blame::kJob)
      pass.LogWithJob(
          LogLevel::kWarning,
          "a stuck job is not stopped, since jobgate may not get the Secret or ConfigMap that it seems to lack");
  }
  if (unmarked) pass.Check(*unmarked);
  if (after) StopWhenDue(pass, cause, *after, record);
}

void StuckWatch::StopWhenDue(JobPass& pass, const Cause& cause, std::chrono::seconds after, Record& record) const {
  const Time now = CurrentTime();
  if (!record.stop) record.stop = {.rule = cause.rule, .counts_from = now};
  Record::Stop& stop = *record.stop;
  const bool was_shared = std::exchange(stop.is_shared, IsShared(record));
  // The last job to recover from an outage gets its whole time.
  if (was_shared && !stop.is_shared) stop = {.rule = cause.rule, .counts_from = now};
  if (now - stop.counts_from < after) return record.LookAgainIn(stop.counts_from + after - now);
  if (stop.is_shared) {
    const std::string message = fmt::format(
        "onStuck does not stop this job for now: jobs of several namespaces have the cause {}, as in an outage",
        cause.rule);
    if (pass.Warn("StopHeldBack", message, fmt::format("-{:x}", HashText(cause.rule))) && !stop.is_held_back)
      pass.LogWithJob(LogLevel::kWarning, "a stuck job is not stopped, since other namespaces share its cause",
                      cause.rule);
    stop.is_held_back = true;
    return;
  }
  if (AwaitsOtherLooks(record)) return record.LookAgainIn(std::chrono::seconds(1) + options_->stuck_after / 4);
  StopJob(pass, kStuckReason, fmt::format("it was stuck for {}: {}", FormatDuration(after), Describe(cause)));
}

// Until a job that got into trouble with this one has been looked at, it may have the same cause.
bool StuckWatch::AwaitsOtherLooks(const Record& record) const {
  const Time overdue = CurrentTime() - options_->stuck_after - kTogether;
  return std::ranges::any_of(records_, [&](const auto& entry) {
    const Record& other = entry.second;
    return other.key.namespace_name != record.key.namespace_name && other.BeganWith(record) && !other.was_judged &&
           other.troubled_at > overdue;
  });
}

bool StuckWatch::IsShared(const Record& record) const {
  std::set<std::string_view> all;
  std::set<std::string_view> sharing;
  for (const auto& [uid, other] : records_) {
    all.insert(other.key.namespace_name);
    // A job that no onStuck covers may be left stuck for good, so it counts only if its trouble began with this one's.
    if (other.stop ? other.stop->rule == record.rule : other.rule == record.rule && other.BeganWith(record))
      sharing.insert(other.key.namespace_name);
  }
  // In a small cluster, two are several.
  return sharing.size() >= kSeveralNamespaces || (sharing.size() > 1 && 2 * sharing.size() >= all.size());
}

void StuckWatch::Publish() {
  StuckCounts counts;
  for (const auto& [uid, record] : records_) {
    if (record.rule.empty()) continue;
    ++counts.causes[{std::string(record.kind), record.rule}];
    counts.idle_gpus[std::string(record.kind)] += record.held_gpus;
    StuckCounts::Group& group = counts.groups[{record.rule, record.key.namespace_name}];
    ++group.jobs;
    group.idle_gpus += record.held_gpus;
    if (record.stop && record.stop->is_held_back) ++counts.held_back[record.rule];
  }
  const std::lock_guard lock(mutex_);
  counts_ = std::move(counts);
}

StuckCounts StuckWatch::Counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

}  // namespace jobgate
