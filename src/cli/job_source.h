#pragma once

#include <string>
#include <vector>

#include "inventory/inventory.h"

namespace CLI {
class App;
}

namespace jobgate {

// Where `status` and `audit` find stored jobs: in files if any is named, else in a cluster.
struct JobSource {
  std::vector<std::string> files;
  std::string kubeconfig;
  std::string context;
  std::string namespace_name;
  bool all_namespaces = false;
};

void AddJobSourceOptions(CLI::App& command, JobSource& source);

// Fills `inventory`, and returns the namespace to report on, or "" for all. Says on standard error which kinds the
// user may not list. Throws Failure.
std::string ReadJobSource(const JobSource& source, Inventory& inventory);

}  // namespace jobgate
