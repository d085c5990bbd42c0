#pragma once

#include "validate/cluster/pods.h"
#include "validate/cluster/report.h"

// The rules that need only the job's namespace and the classes that it names.
namespace jobgate::fit {

void CheckPodSecurity(Placement& at, Report& out);
void CheckLimitRanges(Placement& at, Report& out);
void CheckQuotas(Placement& at, Report& out);

void CheckPriorityClasses(Placement& at, Report& out);
void CheckRuntimeClasses(Placement& at, Report& out);
void CheckServiceAccounts(Placement& at, Report& out);
void CheckSecrets(Placement& at, Report& out);
void CheckConfigMaps(Placement& at, Report& out);
void CheckClaims(Placement& at, Report& out);

void CheckGangQueue(Placement& at, const GangScheduler* scheduler, Report& out);

// Whether the job has a gang queue that is known, and has a capability.
bool HasCappedGangQueue(const Workload& job, const GangScheduler* scheduler);

// The PriorityClass of a pod that names none; nowhere if there is none.
Node DefaultPriorityClass(Site& site);

}  // namespace jobgate::fit
