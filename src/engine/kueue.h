#pragma once

#include <string_view>

#include "document/edits.h"
#include "job/kind/kind.h"
#include "job/workload.h"

// What jobgate's defaults must allow for where Kueue runs.
namespace jobgate {

// Whether the job's Workload was made before it, as on a MultiKueue worker. Kueue fails such a job if its containers
// or tolerations differ from the Workload's.
bool NamesPrebuiltWorkload(const Workload& job);

// Whether anything shows that the cluster has Kueue.
bool KueueIsInstalled(const Workload& job);

// Whether a default queue that names no system is Kueue's for this job: the cluster shows Kueue, and no Volcano.
bool OnlyKueueCanQueue(const Kind& kind, const Workload& job, std::string_view queue);

// For a job that has just been given Kueue's label. Kueue's mutator suspends a job that has the label, but it runs only
// once, and may have run already.
void SuspendForKueue(const Workload& job, Edits& edits);

// Kueue holds back the pods of a kind that cannot be suspended by an annotation, which its mutator puts on their
// template. This says whether such a job has Kueue's label, and a template without that annotation.
bool LacksKueuesGate(const Kind& kind, const Workload& job);

}  // namespace jobgate
