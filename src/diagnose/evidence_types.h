#pragma once

#include <vector>

#include "diagnose/evidence/family.h"
#include "engine/catalog.h"
#include "kube/store/stored_type.h"

// The objects that tell why a job is not running, and what is kept of each. Only a job keeps a command or an
// environment.
namespace jobgate {

const StoredType& EventType();

// What a job of this kind may own, directly or not: its children, their children, pods, and what queues make for it.
// Of a resource's versions the newest is first.
std::vector<StoredType> FamilyTypes(const Catalog& catalog, const Kind& kind);
// The same for every kind of training job.
std::vector<StoredType> FamilyTypes(const Catalog& catalog);

// All that a diagnosis reads: jobs, their families, events, and what the rules look up.
std::vector<StoredType> DiagnosisTypes(const Catalog& catalog);
// The same, for a list of a cluster's jobs, which wants few of its Pods, Deployments and the like.
std::vector<StoredType> InventoryTypes(const Catalog& catalog);
// With Secrets and ConfigMaps, for a command, which may ask for one by name.
std::vector<StoredType> DiagnosisTypesWithNames(const Catalog& catalog);

// Says whether a pod has succeeded, or runs and is ready with no restart.
bool IsWellPod(const Cell& pod);

// What is kept of a job's pod.
Document PodAsEvidence(const Cell& pod);

// For the server, which keeps every job's pods. A diagnosis of these tells whether a job is in trouble, but not all of
// why.
Document TrimPodForScreening(const Cell& pod);

// FamilyTypes, with pods kept in that way.
std::vector<StoredType> ScreeningTypes(const Catalog& catalog);

}  // namespace jobgate
