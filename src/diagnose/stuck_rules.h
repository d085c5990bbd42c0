#pragma once

#include "job/rule.h"

namespace jobgate {

// For `jobgate explain`. They are about stored jobs, so no review runs them and no policy can name them. An example is
// the part of a job, or of its pods, Workload or events, that shows the cause.
std::span<const RuleInfo> StuckRules();

namespace stuck {

inline constexpr char kNoOperator[] = "stuck/no-operator";
inline constexpr char kNoScheduler[] = "stuck/no-scheduler";
inline constexpr char kRefused[] = "stuck/refused";
inline constexpr char kQuotaInUse[] = "stuck/quota-in-use";
inline constexpr char kNoWorkload[] = "stuck/no-workload";
inline constexpr char kQueueMissing[] = "stuck/queue-missing";
inline constexpr char kQueueStopped[] = "stuck/queue-stopped";
inline constexpr char kQueueTooSmall[] = "stuck/queue-too-small";
inline constexpr char kQueueMismatch[] = "stuck/queue-mismatch";
inline constexpr char kQueueBusy[] = "stuck/queue-busy";
inline constexpr char kAdmissionCheck[] = "stuck/admission-check";
inline constexpr char kDeactivated[] = "stuck/deactivated";
inline constexpr char kSuspended[] = "stuck/suspended";
inline constexpr char kElsewhere[] = "stuck/elsewhere";
inline constexpr char kDeleting[] = "stuck/deleting";
inline constexpr char kGated[] = "stuck/gated";
inline constexpr char kNoNodeFits[] = "stuck/no-node-fits";
inline constexpr char kNodesBusy[] = "stuck/nodes-busy";
inline constexpr char kScalingUp[] = "stuck/scaling-up";
inline constexpr char kPartialGang[] = "stuck/partial-gang";
inline constexpr char kMissingClaim[] = "stuck/missing-claim";
inline constexpr char kUnboundClaim[] = "stuck/unbound-claim";
inline constexpr char kImage[] = "stuck/image";
inline constexpr char kRegistry[] = "stuck/registry";
inline constexpr char kMissingSecret[] = "stuck/missing-secret";
inline constexpr char kMissingConfigMap[] = "stuck/missing-configmap";
inline constexpr char kContainerConfig[] = "stuck/container";
inline constexpr char kMount[] = "stuck/mount";
inline constexpr char kAttach[] = "stuck/attach";
inline constexpr char kSandbox[] = "stuck/sandbox";
inline constexpr char kStarting[] = "stuck/starting";
inline constexpr char kWaitsForPeer[] = "stuck/waits-for-peer";
inline constexpr char kNotReady[] = "stuck/not-ready";
inline constexpr char kCrashLoop[] = "stuck/crash-loop";
inline constexpr char kOutOfMemory[] = "stuck/out-of-memory";
inline constexpr char kExitCode[] = "stuck/exit-code";
inline constexpr char kEvicted[] = "stuck/evicted";
inline constexpr char kPreempted[] = "stuck/preempted";
inline constexpr char kDeadline[] = "stuck/deadline";
inline constexpr char kMarkedFailed[] = "stuck/marked-failed";
inline constexpr char kFailed[] = "stuck/failed";
inline constexpr char kUnknown[] = "stuck/unknown";

}  // namespace stuck
}  // namespace jobgate
