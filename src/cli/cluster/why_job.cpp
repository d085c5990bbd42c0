#include "cli/cluster/why_job.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/failure.h"
#include "base/text.h"
#include "diagnose/evidence_types.h"
#include "diagnose/inventory/cluster_policies.h"
#include "diagnose/inventory/live_family.h"
#include "kube/store/cluster_types.h"

namespace jobgate {

std::vector<StoredType> WhyTypes() {
  std::vector<StoredType> types = DiagnosisTypesWithNames(BuiltInCatalog());
  types.push_back(PolicyTypes().front());
  return types;
}

FoundJob FindJobInCluster(const LiveView& cluster, const JobQuestion& question) {
  try {
    return FindJob(cluster, BuiltInCatalog(), question.namespace_name, question.reference);
  } catch (const Failure& failure) {
    const std::set<std::string> forbidden = cluster.Forbidden();
    if (cluster.Find({kNamespaces, {}, question.namespace_name}).absent)
      throw Failure(fmt::format("the namespace {} does not exist", Quote(question.namespace_name)));
    if (forbidden.empty()) throw;
    throw Failure(fmt::format("{}\nyou are forbidden to read {}", failure.what(),
                              Join({forbidden.begin(), forbidden.end()}, ", ")));
  }
}

Json AskBriefly(Client& client, const std::string& url) {
  Response response = client.Send({.url = url, .patience = std::chrono::seconds(3), .retries = 0});
  return response.ok() ? std::move(response.body) : Json();
}

WhyReport ReportOn(const Kind& kind, const Workload& job, const JobFamily& family, const PolicySet& policies,
                   JobLogs& logs, const ApiReader& ask) {
  const Settings settings{.policies = &policies, .from_snapshot = !ask};
  WhyReport report{.api_version = kind.info().api_version(),
                   .kind = std::string(kind.info().kind),
                   .namespace_name = std::string(job.namespace_name),
                   .name = job.name,
                   .diagnosis = Diagnose(kind, job, family, &settings, Audience::kCaller, &logs)};
  const Diagnosis& diagnosis = report.diagnosis;
  report.state = diagnosis.state;
  report.progress = ProgressOf(kind, job, family, diagnosis, ask);
  report.logs = logs.Report(diagnosis, job);
  const bool must_change = diagnosis.in_trouble() && diagnosis.causes.front().outlook >= Outlook::kNeedsAction;
  if (must_change || diagnosis.IsStuck(job.context->Now(), kDefaultStuckAfter)) report.state.reason = kStuckReason;
  return report;
}

WhyReport ReportOnJobInCluster(Client& client, const JobQuestion& question) {
  const LiveView cluster(client, WhyTypes());
  const FoundJob found = FindJobInCluster(cluster, question);
  const PolicySet policies = PoliciesAboutCluster(cluster, BuiltInCatalog().vocabulary());
  const std::set<std::string> forbidden_kinds = cluster.Forbidden();

  const Tree tree(*found.object);
  const Workload job = found.kind->Read(tree.root(), found.namespace_name, cluster);
  const LiveFamily live(client, BuiltInCatalog(), *found.kind, job);
  if (const std::optional<Response>& failure = live.failure()) {
    throw Failure("cannot read the job's pods, children or events: " + failure->Brief());
  }
  JobLogs logs(&client, found.namespace_name, question.logs);
  WhyReport report = ReportOn(*found.kind, job, live.family(), policies, logs,
                              [&client](const std::string& url) { return AskBriefly(client, url); });
  std::set<std::string> forbidden = live.forbidden();
  std::ranges::set_difference(cluster.Forbidden(), forbidden_kinds, std::inserter(forbidden, forbidden.end()));
  if (logs.was_forbidden()) forbidden.emplace("pods/log");
  if (const std::string pods(kPodType.plural); !live.forbidden().contains(pods) && forbidden.erase(pods) > 0)
    forbidden.insert("other namespaces' pods");
  report.not_read.assign(forbidden.begin(), forbidden.end());
  return report;
}

}  // namespace jobgate
