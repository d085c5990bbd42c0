#pragma once

#include <cstddef>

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

}  // namespace jobgate
