#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/time.h"

namespace jobgate {

enum class Outlook {
  kWaiting,      // There is a reason to expect that it comes right by itself.
  kUnknown,      // Nothing that was read says whether it will.
  kNeedsAction,  // Someone must change something outside the job.
  kFinal,        // The job itself must change, or it has ended.
};

// What a cause's rule and outlook rest on. A message that is only quoted does not count.
enum class Basis {
  kObjects,  // Objects, and their typed fields: a reason, a count, a time.
  kMessage,  // Another program's words.
  kLog,      // A container's log.
};

// Whose trouble a cause is, which decides what the controller may do about it.
enum class Blame {
  kNobody,   // An ordinary wait, or one that was asked for. It gets no Event.
  kUnclear,  // Unknown, or what a single outage gives to every job. The job is never stopped for it.
  kJob,      // It stands in what the job's author wrote. IsGroundToStop has the rest of what stopping it takes.
};

// A container whose log would tell more.
struct LogSource {
  std::string pod;
  std::string container;
  bool previous = false;  // The run that failed is not its latest.
};

// The one thing that is amiss, where it can keep other jobs from running too.
struct CauseRoot {
  std::string kind;            // "Node", "Secret", "Image", "Operator".
  std::string namespace_name;  // Empty for what the whole cluster shares.
  std::string name;
  // These speak of no job or pod. Where one is empty, the cause's own does as well.
  std::string message;
  std::string fix;
};

// One reason why a job is not running, for all the pods that share it.
struct Cause {
  std::string rule;
  std::string subject;  // What it is about, such as a Secret's name. With `rule`, its identity apart from its wording.
  std::string message;  // Lower case, no full stop. One printable line.
  std::string fix;
  Outlook outlook = Outlook::kNeedsAction;
  Blame blame = Blame::kUnclear;
  Basis evidence = Basis::kObjects;

  std::string field;                 // Its path in the job's manifest; empty if it has none.
  std::vector<std::string> objects;  // "Pod/asr-worker-0". Of many like pods, the first few.
  int64_t pods = 0;                  // How many it holds for.
  std::optional<Time> since;         // It began no earlier.
  std::optional<LogSource> log;
  // The reasons of the Warning Events that it accounts for. One whose message it quotes need not be listed.
  std::vector<std::string> explains;
  // Causes of one rule with one root are one trouble. Without a root, it is the job's own.
  std::optional<CauseRoot> root;

  std::string identity() const { return rule + " " + subject; }
};

// The Warning Events of one reason that still stand, and that no cause explains.
struct Warning {
  std::string reason;
  std::string message;               // That of the latest.
  std::vector<std::string> objects;  // The first few.
  Time last_seen;
  bool is_routine = false;  // Its reason is known to keep no pod from running.
};

// "waiting", "unknown", "needs-action" or "final".
std::string_view OutlookName(Outlook outlook);
// "objects", "message" or "log".
std::string_view BasisName(Basis basis);

// Says whether onStuck may stop a job for this cause: it is proven from objects, is the job's own, will not pass, and
// is on the short list that docs/why.md shows.
bool IsGroundToStop(const Cause& cause);

// In one line, with its fix, field and rule.
std::string Describe(const Cause& cause);

// As `why` and `status` print it.
Json CauseAsJson(const Cause& cause);

// These are the ids of the stuck/ rules, less those of a single queue system.
namespace stuck {

inline constexpr char kNoOperator[] = "stuck/no-operator";
inline constexpr char kNoScheduler[] = "stuck/no-scheduler";
inline constexpr char kRefused[] = "stuck/refused";
inline constexpr char kQuotaInUse[] = "stuck/quota-in-use";
inline constexpr char kQueueMissing[] = "stuck/queue-missing";
inline constexpr char kQueueStopped[] = "stuck/queue-stopped";
inline constexpr char kQueueTooSmall[] = "stuck/queue-too-small";
inline constexpr char kQueueMismatch[] = "stuck/queue-mismatch";
inline constexpr char kQueueBusy[] = "stuck/queue-busy";
inline constexpr char kRequeued[] = "stuck/requeued";
inline constexpr char kSuspended[] = "stuck/suspended";
inline constexpr char kElsewhere[] = "stuck/elsewhere";
inline constexpr char kDeleting[] = "stuck/deleting";
inline constexpr char kGated[] = "stuck/gated";
inline constexpr char kNoNodeFits[] = "stuck/no-node-fits";
inline constexpr char kBlocksItself[] = "stuck/blocks-itself";
inline constexpr char kUnschedulable[] = "stuck/unschedulable";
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
inline constexpr char kDevice[] = "stuck/device";
inline constexpr char kStarting[] = "stuck/starting";
inline constexpr char kWaitsForPeer[] = "stuck/waits-for-peer";
inline constexpr char kNotReady[] = "stuck/not-ready";
inline constexpr char kNodeLost[] = "stuck/node-lost";
inline constexpr char kRestartLoop[] = "stuck/restart-loop";
inline constexpr char kCrashLoop[] = "stuck/crash-loop";
inline constexpr char kOutOfMemory[] = "stuck/out-of-memory";
inline constexpr char kExitCode[] = "stuck/exit-code";
inline constexpr char kEvicted[] = "stuck/evicted";
inline constexpr char kPreempted[] = "stuck/preempted";
inline constexpr char kDeadline[] = "stuck/deadline";
inline constexpr char kMarkedFailed[] = "stuck/marked-failed";
inline constexpr char kFailed[] = "stuck/failed";
inline constexpr char kWarning[] = "stuck/warning";
inline constexpr char kUnknown[] = "stuck/unknown";

}  // namespace stuck
}  // namespace jobgate
