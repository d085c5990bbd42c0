#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "cli/cluster/why_report.h"
#include "diagnose/inventory/find_job.h"
#include "kube/client/live_view.h"

// The parts of `jobgate why NAME`, with and without --watch.
namespace jobgate {

// One job of a cluster, as the user named it.
struct JobQuestion {
  std::string namespace_name;
  std::string reference;  // "NAME" or "KIND/NAME".
  JobLogs::Use logs = JobLogs::Use::kDiagnose;
};

// The types that a diagnosis of one job may ask a cluster for.
std::vector<StoredType> WhyTypes();

// Throws Failure, with what was probably meant.
FoundJob FindJobInCluster(const LiveView& cluster, const JobQuestion& question);

// Returns the body of the answer, or null. It neither waits long nor tries again, since a report is whole without it.
Json AskBriefly(Client& client, const std::string& url);

// `logs` serves one diagnosis only. `ask` is empty for a snapshot.
WhyReport ReportOn(const Kind& kind, const Workload& job, const JobFamily& family, const PolicySet& policies,
                   JobLogs& logs, const ApiReader& ask);

// Reads all afresh. Throws Failure.
WhyReport ReportOnJobInCluster(Client& client, const JobQuestion& question);

struct WatchOptions {
  std::chrono::seconds timeout{0};  // 0 for none.
  bool as_json = false;
};

// Prints a line at each change until the job runs or must change, and returns the exit code. SIGINT and SIGTERM end
// the program after a last line. Throws Failure if it cannot begin.
int WatchJob(Client& client, const JobQuestion& question, const WatchOptions& options);

}  // namespace jobgate
