#pragma once

#include "defaults/edits.h"
#include "workload/workload.h"

// What jobgate's defaults must allow for where Kueue runs.
namespace jobgate {

// Whether the job's Workload was made before it, as on a MultiKueue worker. Kueue fails such a job if its containers
// or tolerations differ from the Workload's.
bool NamesPrebuiltWorkload(const Workload& job);

// Whether anything shows that the cluster has Kueue.
bool KueueIsInstalled(const Workload& job);

// For a job that has just been given Kueue's label. Kueue's mutator suspends a job that has the label, but it runs only
// once, and may have run already.
void SuspendForKueue(const Workload& job, Edits& edits);

}  // namespace jobgate
