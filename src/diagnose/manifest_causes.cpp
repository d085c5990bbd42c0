#include "diagnose/manifest_causes.h"

#include "base/text.h"
#include "diagnose/authorship.h"
#include "diagnose/job_state.h"
#include "engine/judge.h"
#include "validate/cluster/fit.h"

#include <algorithm>

namespace jobgate::stuck {
namespace {

Cause CauseOfFinding(const Finding& finding, Outlook outlook) {
  return {.rule = finding.rule,
          .subject = finding.path.str(),
          .message = finding.message,
          .fix = finding.fix,
          .outlook = outlook,
          .field = finding.path.str()};
}

bool KeepsJobFromRunning(const Finding& finding, const Workload& job) {
  if (finding.rule.starts_with("cluster/")) return false;
  const bool is_error = finding.policy.empty() && (finding.severity == Severity::kError || finding.action.has_value());
  // A missing runtime only warns at admission, since it may be a moment away. Other warnings would hide the cause.
  const bool lacks_runtime = finding.needs_context && !job.unchecked.empty();
  return is_error || lacks_runtime || finding.stalls_job;
}

}  // namespace

std::vector<const Policy*> PoliciesOf(const Evidence& evidence, const Settings& settings) {
  const KindInfo& info = evidence.kind.info();
  return settings.policies->Matching(JobNamespace(evidence.job.namespace_name, *evidence.job.context), info.name(),
                                     info.group);
}

ManifestCauses CausesInManifest(const Evidence& evidence, const Settings& settings) {
  ManifestCauses causes;
  const Verdict verdict = JudgeStored(evidence.kind, evidence.job, settings);
  for (const Finding& finding : verdict.findings) {
    if (!KeepsJobFromRunning(finding, evidence.job)) continue;
    causes.errors.push_back(CauseOfFinding(finding, finding.needs_context ? Outlook::kNeedsAction : Outlook::kFinal));
  }
  // The nodes are taken to be fixed, since whether an autoscaler will add any shows in the pods' events.
  const FitOptions options{.fixed_nodes = true,
                           .node_pools = DeclaredPools(PoliciesOf(evidence, settings)),
                           .queue_systems = QueueSystems()};
  for (const Finding& finding : CheckFit(evidence.kind, evidence.job, options)) {
    const bool certain = finding.severity == Severity::kError;
    const bool of_nodes = IsOfNodes(finding.rule);
    Outlook outlook = Outlook::kNeedsAction;
    if (of_nodes && !certain) outlook = finding.stalls_job ? Outlook::kUnknown : Outlook::kWaiting;
    (certain && !of_nodes ? causes.of_cluster : causes.doubts).push_back(CauseOfFinding(finding, outlook));
  }
  return causes;
}

void BlameAuthorsErrors(const Evidence& evidence, const Settings& settings, std::vector<Cause>& errors) {
  const Workload* written = errors.empty() ? nullptr : Authorship::Of(evidence).job();
  if (written == nullptr) return;
  const PolicySet no_policies;
  Settings plain = settings;
  plain.policies = &no_policies;
  const std::vector<Finding> own = JudgeStored(evidence.kind, *written, plain).findings;
  const std::vector<const Policy*> policies = PoliciesOf(evidence, settings);
  for (Cause& cause : errors) {
    if (LiftedForSomeone(policies, evidence.job, cause.rule)) continue;
    const auto is_it = [&](const Finding& finding) {
      return finding.severity == Severity::kError && finding.rule == cause.rule && finding.message == cause.message;
    };
    if (std::ranges::any_of(own, is_it)) cause.blame = Blame::kJob;
  }
}

}  // namespace jobgate::stuck
