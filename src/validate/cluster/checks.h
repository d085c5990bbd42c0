#pragma once

#include "validate/cluster/pods.h"
#include "validate/cluster/report.h"

// The rules that need only the job's namespace and the classes that it names.
namespace jobgate::fit {

void CheckPodSecurity(PlannedJob& at, Report& out);
void CheckLimitRanges(PlannedJob& at, Report& out);
void CheckQuotas(PlannedJob& at, Report& out);

void CheckPriorityClasses(PlannedJob& at, Report& out);
void CheckRuntimeClasses(PlannedJob& at, Report& out);
void CheckServiceAccounts(PlannedJob& at, Report& out);
void CheckSecrets(PlannedJob& at, Report& out);
void CheckConfigMaps(PlannedJob& at, Report& out);
void CheckClaims(PlannedJob& at, Report& out);

void CheckGangQueue(PlannedJob& at, const GangScheduler* scheduler, Report& out);

// Whether the job has a gang queue that is known, and has a capability.
bool HasCappedGangQueue(const Workload& job, const GangScheduler* scheduler);

// The PriorityClass of a pod that names none; nowhere if there is none.
Field DefaultPriorityClass(NamespaceView& cluster);

}  // namespace jobgate::fit
