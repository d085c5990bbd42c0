#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/cluster/cluster_source.h"
#include "diagnose/inventory/inventory.h"

namespace jobgate {

// Where `status`, `audit` and `why` find stored jobs: in files if any is named, else in a cluster.
struct JobSource {
  std::vector<std::string> files;
  std::optional<std::string> snapshot;  // One file that stands for the cluster, in place of `files`.
  KubeconfigFlags kubeconfig;
  std::string namespace_name;
  bool all_namespaces = false;
  bool with_declared_kinds = false;  // The cluster's JobKind objects add to the inventory's catalogue.
  bool with_evidence = true;         // The jobs' pods will be asked for.
};

void AddJobSourceOptions(CLI::App& command, JobSource& source);

struct JobsRead {
  std::string namespace_name;              // To report on; empty for all.
  std::shared_ptr<ClusterSource> cluster;  // Null for files with no Snapshot among them.
  std::vector<std::string> unlisted;       // The resources of jobs that could not be listed.
};

// Fills `inventory`. Throws Failure.
JobsRead ReadJobs(const JobSource& source, Inventory& inventory);
// The same, and says on standard error which kinds of job it lacks.
JobsRead ReadJobsAndWarn(const JobSource& source, Inventory& inventory);

}  // namespace jobgate
