#include "diagnose/logs/run_pods.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/numbers.h"
#include "base/text.h"
#include "kube/devices.h"

namespace jobgate::logs {
namespace {

using PodState = RunPod::State;

// A crash that long before the run's first failure was of another attempt.
constexpr std::chrono::minutes kOneAttempt{10};

// Returns the container with the GPUs, or else the template's first. A service mesh may put its own first in the pod.
const JobPod::ContainerStatus* MainContainer(const JobPod& pod) {
  const Field spec = pod.role != nullptr ? pod.role->spec : pod.root["spec"];
  const JobPod::ContainerStatus* main = nullptr;
  for (const JobPod::ContainerStatus& container : pod.containers) {
    if (container.init) continue;
    const ResourceList limits(container.spec["resources"]["limits"]);
    if (std::ranges::any_of(limits, [](const auto& limit) { return IsGpuResource(limit.first); })) return &container;
    if (main == nullptr || container.name == spec["containers"].item(0)["name"].text()) main = &container;
  }
  return main;
}

WantedLog LogOf(const JobPod& pod, std::string_view container, const Field& ended, bool previous, Time now) {
  // A status drops the fraction of its second.
  const Time finished = ParseTime(ended["finishedAt"].text()).value_or(now) + std::chrono::seconds(1);
  return {{std::string(pod.name), std::string(container), previous}, {ended["exitCode"].integer(), finished}};
}

RunPod RunPodOf(const JobPod& pod, const FailedPod* failed, Time now) {
  RunPod one{.name = std::string(pod.name), .pod = &pod, .state = PodState::kNotStarted};
  const JobPod::ContainerStatus* container = MainContainer(pod);
  if (failed != nullptr) {
    one.state = PodState::kFailed;
    one.disrupted = failed->disrupted;
    const auto named = std::ranges::find(pod.containers, failed->container, &JobPod::ContainerStatus::name);
    if (named != pod.containers.end()) container = &*named;
  }
  if (container == nullptr) return one;
  const Field current = container->status["state"]["terminated"];
  const Field last = container->status["lastState"]["terminated"];
  const bool runs = container->status["state"]["running"].exists();
  if (!current && !last && !runs) return one;
  // While a container backs off, its failed run is the one whose log is served.
  const bool by_last = !current && (!runs || (failed != nullptr && last));
  const Field ended = by_last ? last : current;
  one.log = LogOf(pod, container->name, ended, by_last && runs, now);
  one.termination_message = ended["message"].text();
  if (!by_last && last["exitCode"].integer().value_or(0) != 0)
    one.earlier_log = LogOf(pod, container->name, last, /*previous=*/true, now);
  if (failed == nullptr)
    one.state = !ended ? PodState::kRuns : one.log.end.exit_code == 0 ? PodState::kSucceeded : PodState::kFailed;
  return one;
}

// A container that was restarted long ago, and has run since, took part in this failure only as it is now.
void ForgetOldCrashes(std::vector<RunPod>& pods, Time now) {
  LogTime latest;
  for (const RunPod& pod : pods) {
    if (pod.state == PodState::kFailed) latest = std::max(latest, pod.log.end.time);
  }
  for (RunPod& pod : pods) {
    if (pod.earlier_log && pod.earlier_log->end.time < latest - kOneAttempt) pod.earlier_log.reset();
    if (!pod.log.source.previous || pod.log.end.time >= latest - kOneAttempt) continue;
    pod.state = PodState::kRuns;
    pod.log = {{pod.name, pod.log.source.container}, {.time = now}};
    pod.termination_message = {};
    pod.disrupted.reset();
  }
}

// An earlier stage, such as a download, ends before the others start.
bool EndedBefore(const RunPod& done, std::optional<Time> start) {
  return start && done.log.end.time <= *start + std::chrono::seconds(1);
}

std::optional<Time> FirstStart(std::span<const FailedPod> failed) {
  std::optional<Time> first;
  for (const FailedPod& one : failed) {
    if (one.pod == nullptr) continue;
    for (const JobPod::ContainerStatus& container : one.pod->containers) {
      const std::optional<Time> started = ParseTime(container.status["state"]["terminated"]["startedAt"].text());
      if (started && container.name == one.container) first = std::min(first.value_or(*started), *started);
    }
  }
  return first;
}

// Operators delete the pods that still run when a job fails. Where they number their pods, the gap names one.
void AddMissingPods(const stuck::Evidence& evidence, std::vector<RunPod>& pods) {
  constexpr size_t kMostMissing = 1'000;
  if (!evidence.family.Knows(kPodType.plural)) return;
  std::set<std::string, std::less<>> names;
  for (const RunPod& pod : pods) names.insert(pod.name);
  for (const JobPod& pod : evidence.pods) names.emplace(pod.name);
  if (std::ssize(names) >= evidence.wanted_pods) return;
  const auto lacking = std::min(static_cast<size_t>(evidence.wanted_pods) - names.size(), kMostMissing);
  const size_t wanted = pods.size() + lacking;
  const auto stem_of = [&](const Role& role) { return fmt::format("{}-{}-", evidence.job.name, Lower(role.name)); };
  const bool is_numbered = std::ranges::all_of(evidence.pods, [&](const JobPod& pod) {
    if (pod.role == nullptr) return false;
    const std::string stem = stem_of(*pod.role);
    return pod.name.starts_with(stem) && ParseWholly<int>(pod.name.substr(stem.size()));
  });
  for (const Role& role : evidence.job.roles) {
    for (int64_t index = 0; is_numbered && index < role.replicas && pods.size() < wanted; ++index) {
      std::string name = stem_of(role) + std::to_string(index);
      if (!names.contains(name)) pods.push_back({.name = std::move(name)});
    }
  }
  // An elastic job, or one that runs in waves, need not have all its pods.
  const bool is_fixed =
      std::ranges::all_of(evidence.job.roles, [](const Role& role) { return role.max_replicas == 0; });
  if (!is_numbered && is_fixed && evidence.state.state == State::kFailed) pods.resize(wanted);
}

bool IsSure(const Ending& ending) { return ending.own && ending.own->certainty == Certainty::kSure; }

}  // namespace

std::vector<RunPod> PodsOfRun(const stuck::Evidence& evidence, std::span<const FailedPod> failed) {
  std::vector<RunPod> pods;
  std::map<const JobPod*, const FailedPod*> failures;
  for (const FailedPod& one : failed) {
    if (one.pod != nullptr) failures.emplace(one.pod, &one);
  }
  const std::optional<Time> start = FirstStart(failed);
  for (const JobPod& pod : evidence.pods) {
    const auto failure = failures.find(&pod);
    const bool has_failed = failure != failures.end();
    if (!has_failed && pod.phase == "Failed") continue;
    RunPod one = RunPodOf(pod, has_failed ? failure->second : nullptr, evidence.now);
    if (one.state != PodState::kSucceeded || !EndedBefore(one, start)) pods.push_back(std::move(one));
  }
  for (const FailedPod& one : failed) {
    if (one.pod == nullptr) pods.push_back({.name = std::string(one.name)});
  }
  ForgetOldCrashes(pods, evidence.now);
  AddMissingPods(evidence, pods);
  return pods;
}

void ReadEndings(LogReader& reader, std::vector<RunPod>& pods) {
  std::vector<RunPod*> order;
  for (RunPod& pod : pods) {
    if (!pod.log.source.container.empty()) order.push_back(&pod);
  }
  // If not all can be read, the root is likelier among the few that differ from the rest, and then the first to end.
  std::map<std::optional<int64_t>, size_t> alike;
  for (const RunPod* pod : order) ++alike[pod->log.end.exit_code];
  std::ranges::stable_sort(
      order, {}, [&](const RunPod* pod) { return std::tuple(alike[pod->log.end.exit_code], pod->log.end.time); });
  std::vector<WantedLog> wanted;
  for (const RunPod* pod : order) wanted.push_back(pod->log);
  std::vector<LogReading> readings = reader.Read(wanted, /*further_back=*/false);
  for (size_t i = 0; i < order.size(); ++i) {
    RunPod& pod = *order[i];
    std::optional<Ending>& ending = readings[i].ending;
    pod.log_was_read = ending.has_value();
    pod.log_has_more = readings[i].has_more;
    if (ending) pod.ending = *std::move(ending);
    if (IsSure(pod.ending) || pod.ending.of_peer) continue;
    Ending told = ReadEnding(SplitLog(pod.termination_message, pod.log.end.time), pod.log.end);
    const bool log_is_bare = !pod.ending.own || pod.ending.own->is_bare;
    if (!pod.log_was_read || IsSure(told) || (log_is_bare && !pod.termination_message.empty()))
      pod.ending = std::move(told);
  }
}

void ReadFurtherBack(LogReader& reader, std::vector<RunPod>& pods) {
  constexpr size_t kMostLongLogs = 8;
  std::vector<RunPod*> order;
  for (RunPod& pod : pods) {
    if (pod.log_has_more) order.push_back(&pod);
  }
  std::ranges::stable_sort(order, {}, [](const RunPod* pod) {
    const std::optional<PeerError>& blame = pod->ending.of_peer;
    return std::tuple(blame && blame->symptom != Symptom::kTold, blame.has_value(), pod->log.end.time);
  });
  order.resize(std::min(order.size(), kMostLongLogs));
  std::vector<WantedLog> wanted;
  for (const RunPod* pod : order) wanted.push_back(pod->log);
  std::vector<LogReading> readings = reader.Read(wanted, /*further_back=*/true);
  for (size_t i = 0; i < order.size(); ++i) {
    if (std::optional<Ending>& ending = readings[i].ending) order[i]->ending = *std::move(ending);
  }
  if (std::ranges::any_of(order, [](const RunPod* pod) { return IsSure(pod->ending); })) return;

  order.clear();
  wanted.clear();
  for (RunPod& pod : pods) {
    if (!pod.earlier_log) continue;
    order.push_back(&pod);
    wanted.push_back(*pod.earlier_log);
  }
  readings = reader.Read(wanted, /*further_back=*/false);
  for (size_t i = 0; i < order.size(); ++i) {
    std::optional<Ending>& ending = readings[i].ending;
    if (!ending || !IsSure(*ending)) continue;
    order[i]->ending = *std::move(ending);
    order[i]->log = wanted[i];
    order[i]->state = PodState::kFailed;
  }
}

}  // namespace jobgate::logs
