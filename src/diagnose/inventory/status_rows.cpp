#include "diagnose/inventory/status_rows.h"

#include "base/text.h"
#include "diagnose/diagnosis.h"
#include "diagnose/evidence_types.h"
#include "diagnose/inventory/cluster_policies.h"
#include "diagnose/job_state.h"
#include "engine/selection.h"
#include "job/totals.h"

namespace jobgate {
namespace {

// Whether the cause says more than the job's own status does.
bool AddsToStatus(const Cause& cause) {
  if (cause.rule == stuck::kUnknown || cause.rule == stuck::kNoOperator)
    return cause.outlook != Outlook::kWaiting && cause.blame != Blame::kNobody;
  return !Contains({stuck::kFailed, stuck::kMarkedFailed, stuck::kSuspended}, cause.rule);
}

void AddFirstCause(const Inventory& inventory, const Settings& settings, const Kind& kind, const Workload& listed,
                   OwnerIndex& index, std::chrono::seconds stuck_after, StatusRow& row) {
  // The family comes first: once its resources are listed, reading the job again asks the cluster for little.
  const JobFamily family(FamilyTypes(*settings.catalog, kind), QueueSystems(), listed, index);
  const Workload job = kind.Read(listed.root, listed.namespace_name, inventory.surroundings());
  const Diagnosis diagnosis = Diagnose(kind, job, family, &settings, Audience::kCaller);
  if (diagnosis.causes.empty()) return;
  const Cause& cause = row.cause.emplace(diagnosis.causes.front());
  const bool is_stuck = stuck_after.count() > 0 && diagnosis.IsStuck(job.context->Now(), stuck_after);
  if (is_stuck) row.state.reason = kStuckReason;
  if (is_stuck || AddsToStatus(cause))
    row.state.message = cause.blame == Blame::kNobody ? cause.message : Describe(cause);
}

// Returns nothing if a template or a claim is not to be found. An inventory holds none that it read from a cluster.
std::optional<int64_t> GpusOfListed(Workload job, const Context& cluster) {
  job.context = &cluster;
  for (const Role& role : job.roles) {
    for (const UncountedGpus& each : GpusOf(job, role).uncounted) {
      if (each.cause == UncountedGpus::Cause::kAbsent || each.cause == UncountedGpus::Cause::kUnknownObject)
        return std::nullopt;
    }
  }
  return TotalGpus(job);
}

}  // namespace

std::vector<StatusRow> StatusRows(const Inventory& inventory, const std::string& namespace_name,
                                  std::chrono::seconds stuck_after) {
  std::vector<StatusRow> rows;
  OwnerIndex index(inventory.surroundings());
  const PolicySet policies = PoliciesAboutCluster(inventory.surroundings(), inventory.catalog().vocabulary());
  const Settings settings{
      .policies = &policies, .from_snapshot = inventory.has_snapshot(), .catalog = &inventory.catalog()};
  inventory.ForEach(namespace_name, [&](const Kind& kind, const Workload& job) {
    if (!IsListed(inventory.catalog(), kind, job)) return;
    StatusRow row{.api_version = kind.info().api_version(),
                  .kind = std::string(kind.info().kind),
                  .namespace_name = std::string(job.namespace_name),
                  .name = job.name,
                  .state = StateOf(kind, job),
                  .created = ParseTime(job.root["metadata"]["creationTimestamp"].text())};
    if (job.unchecked.empty())
      row.gpus = GpusOfListed(job, NamingContext(inventory.surroundings(), &policies.accelerators));
    if (row.state.state != State::kSucceeded) AddFirstCause(inventory, settings, kind, job, index, stuck_after, row);
    rows.push_back(std::move(row));
  });
  return rows;
}

}  // namespace jobgate
