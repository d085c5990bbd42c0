#pragma once

#include "job/kind/kind.h"

namespace jobgate {

// batch.volcano.sh/v1alpha1 Job.
const Kind& VolcanoJobKind();

namespace volcano {

// A Volcano job cannot be suspended. It is held by a first volume whose claim does not exist: the controller looks
// for claims before it makes a PodGroup, and Volcano's own webhook lets no update take a volume away.
const Lifecycle& JobLifecycle();

// Writes what Volcano's mutator would, with the same values, so either may run first. It leaves alone the
// scheduler's name, which depends on how Volcano is set up, and a zero that Volcano replaces, which a rule warns of.
void WriteOperatorDefaults(const Workload& workload, Edits& edits);

// Volcano defaults nothing on an update, and refuses one that lacks a default of the stored job. This puts those
// back, and the claim names that its controller generated.
void RestoreOperatorFields(const Workload& workload, const Workload& before, Edits& edits);

RuleTable TaskRules();
RuleTable NameRules();
RuleTable QueueRules();
RuleTable DependencyRules();
RuleTable PolicyRules();
RuleTable PluginRules();
RuleTable VolumeRules();
RuleTable UpdateRules();
RuleTable ScaleRules();

}  // namespace volcano
}  // namespace jobgate
