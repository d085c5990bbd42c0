#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/evidence/cause.h"
#include "diagnose/evidence/job_pod.h"
#include "diagnose/evidence/tokens.h"
#include "job/findings.h"
#include "job/kind/kind.h"

namespace jobgate {
struct Settings;
namespace logs {
class LogReader;
}
}  // namespace jobgate

// The steps of a diagnosis, and what they share.
namespace jobgate::stuck {

// How long a controller or a scheduler may stay silent before that is a fault.
inline constexpr std::chrono::seconds kTimeToAnswer{10};
// How long a step that does real work, such as providing a volume, may take.
inline constexpr std::chrono::seconds kTimeToWork{120};
// The subject of a kWaitsForPeer cause whose pods are not made until their leader has a node.
inline constexpr char kHeldForLeader[] = "leader";
// No diagnosis has more.
inline constexpr size_t kMostCauses = 20;

class Authorship;
class Scheduling;

// A job, and all that is known about it.
struct Evidence {
  Evidence(const Kind& job_kind, const Workload& workload, const JobFamily& job_family, JobState job_state);

  const Kind& kind;
  const Workload& job;
  const JobFamily& family;
  const Settings* settings = nullptr;  // Null when the server only screens the job, from a summary.
  // The answer goes to whoever could read its sources. If not, as in an Event, other namespaces are only counted.
  bool may_name_others = false;
  logs::LogReader* logs = nullptr;  // Null but for `jobgate why` of one job.
  Time now;
  JobState state;
  std::vector<JobPod> pods;
  int64_t wanted_pods = 0;
  std::optional<Time> released;  // When it was created, or last resumed or admitted.

  bool runs_elsewhere = false;  // Another controller has taken the job, and its pods are on another cluster.
  mutable std::shared_ptr<Scheduling> scheduling;        // SchedulingCause keeps its work here.
  mutable std::shared_ptr<const Authorship> authorship;  // Authorship::Of keeps it here.

  // Someone asked about this job by name, so the answer is not counted with those of other jobs.
  bool is_asked_about_alone() const { return logs != nullptr; }
  // It makes a new child for each run, as a CronJob does. `pods` then leaves out those of earlier runs.
  bool runs_on_a_schedule() const { return job.root["spec"]["schedule"].exists(); }
  // Fewer of its pods exist than it wants, as far as can be told.
  bool lacks_pods() const;
  // kWaiting until `patience` has passed, and then kNeedsAction.
  Outlook OutlookAfter(std::optional<Time> start, std::chrono::seconds patience) const;
};

// Makes one cause of like pods, and counts them.
class PodCauses {
 public:
  // `cause.message` continues "3 of 8 pods ". Of causes with one identity, the first gives the wording.
  void Add(const JobPod& pod, Cause cause);
  std::vector<Cause> Take(const Evidence& evidence);

 private:
  std::vector<Cause> causes_;
  std::map<std::string, size_t> places_;
};

// A queue has no room for the job now, and nothing is wrong.
Cause OrdinaryWait(std::string_view queue, std::string message);
// The job runs on another cluster, for the reason given.
Cause Elsewhere(std::string_view reason);
// Says whether an Event tells that a controller could not create a child or a pod.
bool TellsOfRefusal(const Field& event);
// What the API server refused when the job's controllers made its children or pods.
std::optional<Cause> RefusalCause(const Evidence& evidence);
// For a live pod with no node.
Cause SchedulingCause(const Evidence& evidence, const JobPod& pod);
// Whether a container of a live pod keeps failing.
bool Crashes(const Evidence& evidence, const JobPod& pod);
// Whether the containers that do the pod's work run steadily, whatever is wrong with its sidecars.
bool MainContainersRun(const Evidence& evidence, const JobPod& pod);
// The first crash among such pods.
Cause CrashCause(const Evidence& evidence, std::span<const JobPod* const> crashing);
// One of its containers has failed, and it has neither ended nor restarted that container.
bool OutlivesAFailure(const Evidence& evidence, const JobPod& pod);
// `pods` is not empty, and each of them outlives a failure.
Cause OutlivedFailureCause(const Evidence& evidence, std::span<const JobPod* const> pods);
// The pod that failed first, and how; nothing if none is known to have failed.
std::optional<Cause> FirstFailure(const Evidence& evidence);
// For a job that has failed.
Cause CauseOfEnd(const Evidence& evidence);

// Whether the operator adds this init container, which only waits for another pod.
bool WaitsForPeer(const JobPod& pod, const JobPod::ContainerStatus& container);

inline bool Mentions(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }
bool MentionsAny(std::string_view text, std::initializer_list<std::string_view> parts);
// What follows `before` in `text`, up to `end` or the end of the text; empty if `before` is not there.
std::string_view TextAfter(std::string_view text, std::string_view before, std::string_view end);
// Another program's message, made fit to be part of ours.
std::string Relay(std::string_view message);
// The path of a field in the job's manifest; empty if it is nowhere.
std::string PathInManifest(const Field& field);

}  // namespace jobgate::stuck
