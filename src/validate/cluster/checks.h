#pragma once

#include "job/findings.h"
#include "job/plan/planned_job.h"

// The rules that need only the job's namespace and the classes that it names.
namespace jobgate::fit {

void CheckPodSecurity(PlannedJob& at, Findings& out);
void CheckLimitRanges(PlannedJob& at, Findings& out);
void CheckQuotas(PlannedJob& at, Findings& out);

void CheckPriorityClasses(PlannedJob& at, Findings& out);
void CheckRuntimeClasses(PlannedJob& at, Findings& out);
void CheckServiceAccounts(PlannedJob& at, Findings& out);
void CheckSecrets(PlannedJob& at, Findings& out);
void CheckConfigMaps(PlannedJob& at, Findings& out);
void CheckClaims(PlannedJob& at, Findings& out);
void CheckDeviceClaims(PlannedJob& at, Findings& out);

// The PriorityClass of a pod that names none; nowhere if there is none.
Field DefaultPriorityClass(NamespaceView& cluster);

}  // namespace jobgate::fit
