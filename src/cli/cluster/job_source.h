#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/cluster/cluster_source.h"
#include "diagnose/inventory/inventory.h"

namespace jobgate {

// Where `status` and `audit` find stored jobs: in files if any is named, else in a cluster.
struct JobSource {
  std::vector<std::string> files;
  KubeconfigFlags kubeconfig;
  std::string namespace_name;
  bool all_namespaces = false;
  bool with_declared_kinds = false;  // The cluster's JobKind objects add to the inventory's catalogue.
};

void AddJobSourceOptions(CLI::App& command, JobSource& source);

struct JobsRead {
  std::string namespace_name;              // To report on; empty for all.
  std::shared_ptr<ClusterSource> cluster;  // Null for files with no Snapshot among them.
  std::vector<std::string> unlisted;       // The resources of jobs that could not be listed.
};

// Fills `inventory`. Says on standard error which kinds of job it lacks. Throws Failure.
JobsRead ReadJobSource(const JobSource& source, Inventory& inventory);

}  // namespace jobgate
