#pragma once

#include <cstddef>

#include "defaults/platform.h"
#include "policy/job_namespace.h"
#include "policy/policy.h"

// What a NamespacePolicy may hold. Its author is a tenant, so it can only tighten, and its size is bounded.
namespace jobgate {

inline constexpr size_t kMaxNamespacePolicies = 16;
inline constexpr size_t kMaxNamespaceSpecBytes = size_t{64} << 10;
inline constexpr size_t kMaxNamespaceSchemaBytes = size_t{4} << 10;
inline constexpr size_t kMaxNamespacePolicyMemory = size_t{4} << 20;

// Reports each part of `spec` that would loosen a cluster's policies, or is too large. False if it is too large to
// read.
bool CheckNamespacePolicySpec(const Field& spec, Findings& faults);

// About the most memory that a rule holds.
size_t MemoryOf(const CustomRule& rule, const Field& entry);

// A default's value may hold ${namespace.name} or ${namespace.labels.KEY}.

class Findings;

// Reports each placeholder that is neither of those, and returns `defaults` with a sample in place of each.
Json WithSampleNamespace(const Field& defaults, Findings& faults);

// Fills in the placeholders, and leaves out a value that names a label which the namespace lacks. Sets `unknown` if it
// left one out because the labels are unknown.
PlatformDefaults ForNamespace(PlatformDefaults defaults, const JobNamespace& job_namespace, bool& unknown);

}  // namespace jobgate
