#pragma once

#include <string>

#include "engine/catalog.h"

namespace jobgate {

struct SnapshotScope {
  std::string namespace_name;  // Empty for all.
  bool with_jobs = true;       // With their children, pods and events.
};

// A Snapshot of `cluster` and its policy objects, less its CRDs. It holds only the jobs that jobgate judges, and of
// each object only what snapshot_fields.h allows.
Json TakeSnapshot(const Context& cluster, const Catalog& catalog, const SnapshotScope& scope);

}  // namespace jobgate
