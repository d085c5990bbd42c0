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
  kWaiting,      // It may come right by itself.
  kNeedsAction,  // Someone must change something outside the job.
  kFinal,        // The job itself must change, or it has ended.
};

// Whose trouble a cause is, which decides what the controller may do about it.
enum class Blame {
  kNobody,   // An ordinary wait, or one that was asked for. It gets no Event.
  kUnclear,  // Unknown, or what a single outage gives to every job. The job is never stopped for it.
  kJob,      // Seen to be wrong with this job.
};

// A container whose log would tell more.
struct LogSource {
  std::string pod;
  std::string container;
  bool previous = false;  // The run that failed is not its latest.
};

// One reason why a job is not running, for all the pods that share it.
struct Cause {
  std::string rule;
  std::string subject;  // What it is about, such as a Secret's name. With `rule`, its identity apart from its wording.
  std::string message;  // Lower case, no full stop. One printable line.
  std::string fix;
  Outlook outlook = Outlook::kNeedsAction;
  Blame blame = Blame::kUnclear;

  std::string field;                 // Its path in the job's manifest; empty if it has none.
  std::vector<std::string> objects;  // "Pod/asr-worker-0". Of many like pods, the first few.
  int64_t pods = 0;                  // How many it holds for.
  std::optional<Time> since;         // It began no earlier.
  std::optional<LogSource> log;
  // Its container happens to run at this moment, so this is no time to stop the job.
  bool between_crashes = false;

  std::string identity() const { return rule + " " + subject; }
};

// "waiting", "needs-action" or "final".
std::string_view OutlookName(Outlook outlook);

// In one line, with its fix, field and rule.
std::string Describe(const Cause& cause);

// As `why` and `status` print it.
Json CauseAsJson(const Cause& cause);

}  // namespace jobgate
