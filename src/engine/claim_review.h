#pragma once

#include "engine/review.h"

namespace jobgate {

// Judges a new ResourceClaimTemplate or ResourceClaim by the stored jobs of its namespace that name it. It is refused
// if one of them would then break a policy, or break it further. Otherwise a tenant could pass a limit by making it
// after the job, or anew and larger. The exceptions that hold are those of `user`, who creates it.
// A claim that is made for a pod by hand is judged as that pod's template would be. Its spec cannot change, but an
// update can give it to a pod.
//
// It reads the jobs from the API server, since the cache may lack one that `kubectl apply` made a moment ago.
Verdict ReviewClaim(const Document& object, std::string_view namespace_name, const User& user, const Settings& settings,
                    const Context& cluster, Operation operation = Operation::kCreate);

}  // namespace jobgate
