#pragma once

#include "engine/draft.h"
#include "engine/mark.h"
#include "engine/scope.h"

namespace jobgate {

// Which fields policy defaults added, as {"v": 1, "added": ...} (see defaults/additions.h). A kind's own defaults
// never change, so they need no record; a policy may have changed by the time of an update.
inline constexpr std::string_view kDefaultsAnnotation = "jobgate.dev/defaults";

// On create: the kind's own defaults, then each policy's.
void AddDefaults(const Kind& kind, const Scope& scope, Draft& draft);

// A stored job less all that its record calls a policy's default. The record is no proof: anyone can write it, and it
// stays as it is when a value is edited.
Document WithoutPolicyDefaults(const Workload& job);

// The job less only those of them that the policies of `settings` would write, just as they are stored.
Document WithoutConfirmedDefaults(const Kind& kind, const Workload& job, const Settings& settings);

// On update: puts back what AddDefaults added to `before` and the update dropped. Adds nothing new.
void RestoreDefaults(const Kind& kind, const Workload& before, Draft& draft);

// Writes the defaults of the policies in scope, where the first to give a value wins. A NamespacePolicy's come first,
// less any that would make the job break a requirement of the cluster's. Then come the cluster's, by priority.
void WritePolicyDefaults(const Scope& scope, Draft& draft);

// Says whether a queue system would fail the job if defaults changed its pods.
bool PodsAreFrozen(const Workload& job);

// Holds a job that has just got kJobQueueLabel from `defaults`. The queue's mutator runs only once, and may have run.
void HoldInQueue(const PlatformDefaults& defaults, Draft& draft);

// Says whether the job's record of its defaults has this label.
bool HasDefaultLabel(const Workload& job, std::string_view key);

// Says whether the job's queue in `system` is a policy's default, for which the system has not held back its pods.
// On an update, that holds only if the stored job's pods were held back.
bool SkipsDefaultQueue(const QueueSystem& system, const Scope& scope, const Workload& job);

// Mutate(), leaving the result in `draft` instead of making a patch.
Verdict MutateDraft(const Request& request, const Settings& settings, const Scope& scope, const Context& context,
                    Draft& draft);

inline constexpr std::string_view kRecreate = "delete the job and create it again";

// The warning on an update of a marked job. Both webhooks may give it; the API server shows it once.
Finding StaysMarked(const Mark& mark);

// Takes the mark and the hold off a job that has both. Returns that mark.
std::optional<Mark> Unmark(const Kind& kind, Draft& draft);

}  // namespace jobgate
