#pragma once

#include "document/edits.h"
#include "job/workload.h"

namespace jobgate::volcano {

// Writes what Volcano's mutator would, with the same values, so either may run first. It leaves alone the
// scheduler's name, which depends on how Volcano is set up, and a zero that Volcano replaces, which a rule warns of.
void WriteOperatorDefaults(const Workload& workload, Edits& edits);

// Volcano defaults nothing on an update, and refuses one that lacks a default of the stored job. This puts those
// back, and the claim names that its controller generated.
void RestoreOperatorFields(const Workload& workload, const Workload& before, Edits& edits);

}  // namespace jobgate::volcano
