#include "diagnose/inventory/status_rows.h"

#include "base/text.h"
#include "diagnose/diagnosis.h"
#include "diagnose/evidence_types.h"
#include "diagnose/inventory/cluster_policies.h"
#include "diagnose/job_state.h"
#include "engine/selection.h"
#include "job/totals.h"
#include "kube/selectors.h"

namespace jobgate {
namespace {

// Whether the cause says more than the job's own status does.
bool AddsToStatus(const Cause& cause) {
  if (cause.rule == stuck::kUnknown || cause.rule == stuck::kNoOperator)
    return cause.outlook != Outlook::kWaiting && cause.blame != Blame::kNobody;
  return !Contains({stuck::kFailed, stuck::kMarkedFailed, stuck::kSuspended}, cause.rule);
}

Standing StandingOf(State state) {
  if (IsTerminal(state)) return state == State::kFailed ? Standing::kFailed : Standing::kSucceeded;
  return state == State::kRunning ? Standing::kRunning : Standing::kWaiting;
}

void WeighTrouble(const Diagnosis& diagnosis, bool has_lasted, StatusRow& row) {
  if (IsTerminal(row.state.state) || diagnosis.makes_progress) return;
  const Cause& cause = diagnosis.causes.front();
  // A node that is down may come back, but unlike a slow start it is no part of any job's ordinary life.
  const bool is_fault = cause.outlook >= Outlook::kNeedsAction || cause.rule == stuck::kNodeLost;
  const bool is_stuck = has_lasted || (diagnosis.in_trouble() && is_fault);
  // With no pod to be seen, only the job's own word says whether it runs.
  if (is_stuck || cause.rule != stuck::kUnknown) row.standing = is_stuck ? Standing::kStuck : Standing::kWaiting;
  row.needs_attention = is_stuck || (cause.outlook != Outlook::kWaiting && cause.rule != stuck::kSuspended);
  if (is_stuck) row.idle_gpus = diagnosis.held_gpus;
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
  WeighTrouble(diagnosis, is_stuck, row);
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
                                  std::chrono::seconds stuck_after, const Field& selector) {
  std::vector<StatusRow> rows;
  OwnerIndex index(inventory.surroundings());
  const PolicySet policies = PoliciesAboutCluster(inventory.surroundings(), inventory.catalog().vocabulary());
  const Settings settings{
      .policies = &policies, .from_snapshot = inventory.has_snapshot(), .catalog = &inventory.catalog()};
  const NamingContext named(inventory, &policies.accelerators);
  inventory.ForEach(namespace_name, [&](const Kind& kind, Workload job) {
    if (selector && !Selects(selector, job.root["metadata"]["labels"])) return;
    job.context = &named;
    if (!IsListed(inventory.catalog(), kind, job)) return;
    StatusRow row{.api_version = kind.info().api_version(),
                  .kind = std::string(kind.info().kind),
                  .namespace_name = std::string(job.namespace_name),
                  .name = job.name,
                  .state = StateOf(kind, job),
                  .created = ParseTime(job.root["metadata"]["creationTimestamp"].text())};
    row.standing = StandingOf(row.state.state);
    if (job.unchecked.empty())
      row.gpus = GpusOfListed(job, NamingContext(inventory.surroundings(), &policies.accelerators));
    if (row.state.state != State::kSucceeded) AddFirstCause(inventory, settings, kind, job, index, stuck_after, row);
    rows.push_back(std::move(row));
  });
  return rows;
}

}  // namespace jobgate
