#include "inventory/status_rows.h"

#include "diagnose/job_state.h"
#include "engine/scope.h"
#include "workload/owner.h"
#include "workload/totals.h"

namespace jobgate {
namespace {

// A child with the job's name speaks for the job.
bool NamesakeHasReported(const Kind& kind, const Workload& job) {
  const ChildInfo* namesake = kind.info().namesake();
  if (namesake == nullptr) return false;
  const Lookup child = job.context->Find({namesake->type.resource(), job.namespace_name, job.name});
  if (!child.object) return false;
  const Tree tree(*child.object);
  return OwnerOf(tree.root()).Is(job.root) && tree.root()["status"].size() > 0;
}

std::string StuckCause(const Inventory& inventory, const Kind& kind, const Workload& job) {
  const PolicySet no_policies;
  const std::string cause = CauseInFindings(JudgeStored(kind, job, {.policies = &no_policies}));
  return cause.empty() ? CauseInEvents(kind, job, inventory.Events(job.namespace_name, job.name)) : cause;
}

}  // namespace

std::vector<StatusRow> StatusRows(const Inventory& inventory, const std::string& namespace_name,
                                  std::chrono::seconds stuck_after) {
  std::vector<StatusRow> rows;
  inventory.ForEach(namespace_name, [&](const Kind& kind, const Workload& job) {
    if (!kind.info().is_job || IsPartOfKnownJob(BuiltInCatalog(), kind, job)) return;
    StatusRow row{.api_version = kind.info().api_version(),
                  .kind = std::string(kind.info().kind),
                  .namespace_name = std::string(job.namespace_name),
                  .name = job.name,
                  .state = StateOf(kind, job),
                  .created = ParseTime(job.root["metadata"]["creationTimestamp"].text())};
    if (job.unchecked.empty()) row.gpus = TotalGpus(job);
    const bool old = stuck_after.count() > 0 && row.created && inventory.Now() - *row.created > stuck_after;
    // Waiting in Kueue, or being suspended, says more about such a job than its operator's silence does.
    if (old && !job.suspend.is_true() && AwaitsOperator(kind, job) && !NamesakeHasReported(kind, job)) {
      row.state = {State::kPending, "Stuck", StuckCause(inventory, kind, job)};
    }
    rows.push_back(std::move(row));
  });
  return rows;
}

}  // namespace jobgate
