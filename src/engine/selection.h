#pragma once

#include <string_view>
#include <vector>

#include "engine/review.h"

// How far policy reaches into the kinds that a cluster is full of, and into the children that controllers make.
namespace jobgate {

// Whether `policy` names the kind, and so holds for its objects that are not selected, too.
bool SelectsAll(const Policy& policy, const KindInfo& kind);
// Returns the first such policy, or null. If there is one, the API server must send every object of the kind.
const Policy* PolicyThatSelectsAll(const PolicySet* policies, const KindInfo& kind);

// Whether a report on a cluster's jobs has a row for a stored object: it is selected, and no part of another job.
bool IsListed(const Catalog& catalog, const Kind& kind, const Workload& job);

// The users whose objects of `kind` are the children of a job that was judged in full. Those are not judged again.
std::vector<std::string_view> WritersOfSettledChildren(const KindInfo& kind, const Settings& settings);
bool IsSettledChild(const Request& request, const Settings& settings);

}  // namespace jobgate
