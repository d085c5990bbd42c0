#pragma once

#include "engine/review.h"

// Says whether a Pod, a ReplicaSet or the like is a part of a job that was judged. An owner reference alone earns
// nothing: the owner must exist with that uid, and have a template that is at least as large. The owner may be up to
// several steps away, as a LeaderWorkerSet is from the pods of its workers.
namespace jobgate {

// This is for a report on stored objects. Only accelerators are compared, since a cluster adds sidecars and defaults to
// pods.
bool IsWithinKnownOwner(const Catalog& catalog, const Workload& child);

// This is for a later template or claim, which is not judged against an owner that has ended.
bool IsWithinLiveOwner(const Catalog& catalog, const Workload& child);

// This is for a review. Takes from `verdict` all that such an owner answers for. What is left is about a resource of
// which the child takes more than the template. An owner that has ended or is marked failed makes no pods, and answers
// for nothing.
void ExcuseWhatOwnerAnswersFor(const Catalog& catalog, const Workload& child, Verdict& verdict);

}  // namespace jobgate
