#include "diagnose/job_state.h"

#include <algorithm>

#include "base/text.h"
#include "document/known_credentials.h"
#include "engine/mark.h"
#include "engine/scope.h"
#include "kube/store/cluster_types.h"

namespace jobgate {
namespace {

// Shows just enough of a cluster to say which policies match.
class NamespacesOnly : public EmptyContext {
 public:
  explicit NamespacesOnly(const Context& cluster) : cluster_(&cluster) {}
  Lookup Find(const ObjectKey& key) const override {
    return key.resource == kNamespaces ? cluster_->Find(key) : Lookup();
  }

 private:
  const Context* cluster_;
};

bool MayBeMarked(const Catalog& catalog, const Kind& kind, const Workload& job) {
  return AwaitsOperator(kind, job) && !job.suspend.is_true() && !kind.lifecycle()->ManagedElsewhere(job) &&
         catalog.KindOfOwner(kind, job.root) == nullptr;
}

}  // namespace

JobState StateOf(const Kind& kind, const Workload& job) {
  if (kind.lifecycle() == nullptr) return {};
  JobState state = kind.lifecycle()->ReadState(job);
  // An operator copies the end of a log into a failed job's status.
  if (!state.message.empty()) state.message = KnownCredentials(job.root.cell()).Mask(MaskCredentials(state.message));
  if (IsTerminal(state.state)) return state;
  if (const auto mark = ReadMark(kind, job)) return {State::kFailed, std::string(kMarkedFailedReason), mark->Message()};
  for (const QueueSystem* system : QueueSystems()) {
    if (!system->info().suspends_jobs || !job.suspend.is_true()) continue;
    const std::string_view queue = system->QueueField(job).text();
    if (!queue.empty())
      return {State::kPending, "Queued", fmt::format("waits in {}'s queue {}", system->info().name, Quote(queue))};
  }
  return state;
}

bool AwaitsOperator(const Kind& kind, const Workload& job) {
  if (kind.lifecycle() == nullptr || kind.lifecycle()->OperatorHasReported(job)) return false;
  const State state = StateOf(kind, job).state;
  return (state == State::kPending || state == State::kSuspended) && !job.root["metadata"]["deletionTimestamp"];
}

Verdict JudgeStored(const Kind& kind, const Workload& job, const Settings& settings) {
  Edits authored(job.root.cell());
  if (const auto mark = ReadMark(kind, job)) RemoveMark(kind, job, *mark, authored);
  authored.Remove({"status"});
  const Document object = authored.result();
  Request request{.kind = &kind, .object = object.get(), .namespace_name = std::string(job.namespace_name)};
  if (kind.info().is_training && IsPartOfKnownJob(*settings.catalog, kind, job)) {
    const auto users = settings.UsersOf(settings.catalog->KindOfOwner(kind, job.root)->info().controller);
    if (!users.empty()) request.user.name = users.front();
  }
  return Review(request, settings, *job.context);
}

bool LiftedForSomeone(const std::vector<const Policy*>& policies, const Workload& job, std::string_view rule) {
  const auto lifts = [&](const Exception& exception) {
    return exception.is_personal() && std::ranges::find(exception.rules, rule) != exception.rules.end() &&
           (exception.namespaces.empty() || MatchesAnyGlob(exception.namespaces, job.namespace_name));
  };
  return std::ranges::any_of(policies,
                             [&](const Policy* policy) { return std::ranges::any_of(policy->exceptions, lifts); });
}

std::vector<Finding> GroundsToMark(const Kind& kind, const Workload& job, const Settings& settings) {
  if (settings.observe || settings.policies == nullptr || !MayBeMarked(*settings.catalog, kind, job)) return {};
  std::vector<const Policy*> undecided;
  const auto policies = settings.policies->Matching(JobNamespace(job.namespace_name, *job.context), kind.info().name(),
                                                    kind.info().group, &undecided);
  if (settings.policies->loading || !undecided.empty()) return {};
  if (std::ranges::none_of(policies, [](const Policy* policy) { return policy->on_invalid == Action::kMarkFailed; })) {
    return {};
  }
  // Only an error with no policy and no context is certain. A policy may raise a warning, and a cache may be stale.
  const PolicySet no_policies;
  Settings plain = settings;
  plain.policies = &no_policies;
  const Request request{.kind = &kind, .object = &job.root.cell(), .namespace_name = std::string(job.namespace_name)};
  const std::vector<Finding> certain = Validate(request, plain, EmptyContext()).findings;

  std::vector<Finding> grounds = Validate(request, settings, NamespacesOnly(*job.context)).findings;
  std::erase_if(grounds, [&](const Finding& finding) {
    const auto same_error = [&finding](const Finding& other) {
      return other.severity == Severity::kError && other.rule == finding.rule && other.path == finding.path;
    };
    return finding.action != Action::kMarkFailed || finding.needs_context || finding.crashes_operator ||
           std::ranges::none_of(certain, same_error) || LiftedForSomeone(policies, job, finding.rule);
  });
  return grounds;
}

}  // namespace jobgate
