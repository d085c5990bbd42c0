#pragma once

#include <vector>

#include "engine/catalog.h"
#include "kube/store/stored_type.h"

namespace jobgate {

// What a review of the catalogue's kinds may look up, jobs aside: runtimes, queues and ClusterTypes().
std::vector<StoredType> LookedUpTypes(const Catalog& catalog);

// The catalogue's kinds of job, each kept whole.
std::vector<StoredType> JobTypes(const Catalog& catalog);

}  // namespace jobgate
