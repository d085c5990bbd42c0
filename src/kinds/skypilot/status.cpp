#include "kinds/skypilot/status.h"

#include <re2/re2.h>

#include <map>
#include <set>

#include "base/failure.h"
#include "base/masking.h"
#include "base/text.h"
#include "document/field.h"

namespace jobgate::skypilot {
namespace {

struct JobMeaning {
  std::string_view status;
  State state;
  const char* reason;
  const char* message;
};

constexpr JobMeaning kJobMeanings[] = {
    {"INIT", State::kPending, "JobSubmitted", "the job was submitted and has not started"},
    {"PENDING", State::kPending, "JobPending", "the job is waiting for the cluster's resources"},
    {"SETTING_UP", State::kPending, "JobSettingUp", "the setup script is running"},
    {"RUNNING", State::kRunning, "JobRunning", "the job is running"},
    {"SUCCEEDED", State::kSucceeded, "JobSucceeded", "the job ended with exit code 0"},
    {"FAILED", State::kFailed, "JobFailed", "the run script failed"},
    {"FAILED_SETUP", State::kFailed, "SetupFailed", "the setup script failed"},
    {"FAILED_DRIVER", State::kFailed, "DriverFailed", "SkyPilot's driver for the job failed"},
    {"CANCELLED", State::kFailed, "JobCancelled", "the job was cancelled"},
};

JobState StateOfJob(const StatusRecord& job) {
  if (!job.listed) return {State::kPending, "NoJob", "the queue lists no first job for this cluster"};
  if (job.status.empty()) return {State::kPending, "NoJobStatus", "the job has no status"};
  for (const JobMeaning& meaning : kJobMeanings) {
    if (meaning.status == job.status) return {meaning.state, meaning.reason, meaning.message};
  }
  return {State::kPending, "UnknownJobStatus", fmt::format("the job has the unknown status {}", Quote(job.status))};
}

using FieldsByName = std::map<std::string_view, Field>;

FieldsByName IndexByName(const Field& list) {
  FieldsByName index;
  for (const Field item : list.items()) {
    if (!item["name"].text().empty()) index.emplace(item["name"].text(), item);
  }
  return index;
}

Field FindByName(const FieldsByName& index, std::string_view name) {
  const auto found = index.find(name);
  return found == index.end() ? Field() : found->second;
}

StatusRecord ReadRecord(const Field& record) {
  const Field status = record["status"];
  return {.listed = record.exists(),
          .status = status && !status.is_string() ? Show(status) : std::string(status.text())};
}

// A candidate is what `sky launch` ran on a new cluster. Later jobs are someone's `sky exec`.
Field FirstJob(const Field& queue) {
  for (const Field job : queue.items()) {
    if (job["job_id"].integer() == 1) return job;
  }
  return {};
}

JobState PreviousState(const Field& row) {
  for (const State state : {State::kSucceeded, State::kFailed}) {
    if (row["state"].text() != StateName(state)) continue;
    const std::string_view reason = row["reason"].text();
    return {state, Printable(reason.empty() ? StateName(state) : reason),
            Printable(MaskCredentials(row["message"].text()))};
  }
  return {};
}

void CheckInputs(const StatusInputs& inputs) {
  // The rows of `sky jobs queue` are a list too, and would read as "no cluster", which is final.
  const auto is_cluster = [](const Json& item) { return item.contains("name") && item["name"].is_string(); };
  if (!inputs.clusters.is_array() || !std::all_of(inputs.clusters.begin(), inputs.clusters.end(), is_cluster)) {
    throw Failure("the clusters are not a list of named clusters; save the output of `sky status -o json`");
  }
  if (!inputs.queues.is_null() && !inputs.queues.is_object()) {
    throw Failure("the queues are not a map from cluster to jobs; save the output of `sky queue -o json`");
  }
  if (!inputs.previous.is_null() &&
      !(inputs.previous.contains("candidates") && inputs.previous["candidates"].is_array())) {
    throw Failure("the previous output has no candidates; save the output of this command with --output json");
  }
}

Json TextOrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

}  // namespace

JobState CandidateState(const StatusRecord& cluster, const StatusRecord& job) {
  JobState of_job = StateOfJob(job);
  // Only success counts once the cluster is gone. A queue's `end_at` is set for failed jobs too, so it proves nothing.
  if (of_job.state == State::kSucceeded) return of_job;
  if (!cluster.listed) return {State::kFailed, "NoCluster", "the cluster failed to launch, or was taken down"};
  if (cluster.status == "UP") return of_job;
  if (cluster.status == "STOPPED")
    return {State::kFailed, "ClusterStopped", "the cluster stopped with no success seen"};
  if (cluster.status == "INIT") return {State::kPending, "ClusterStarting", "the cluster is starting, or is unhealthy"};
  if (cluster.status == "PENDING") return {State::kPending, "ClusterPending", "the cluster is waiting to be launched"};
  if (cluster.status == "AUTOSTOPPING") {
    if (of_job.state != State::kPending) return of_job;
    return {State::kPending, "ClusterStopping", "the cluster is stopping, and the job's end is not known"};
  }
  if (cluster.status.empty()) return {State::kPending, "NoClusterStatus", "the cluster has no status"};
  return {State::kPending, "UnknownClusterStatus",
          fmt::format("the cluster has the unknown status {}", Quote(cluster.status))};
}

std::string_view ResultName(State state) {
  switch (state) {
    case State::kRunning:
      return "RUNNING";
    case State::kSucceeded:
      return "FINISHED";
    case State::kFailed:
      return "TERMINATED";
    case State::kPending:
    case State::kSuspended:
      break;
  }
  return "INIT";
}

std::vector<BenchmarkRun> ListCandidates(const StatusInputs& inputs) {
  CheckInputs(inputs);
  const Tree cluster_tree(inputs.clusters);
  const Tree queues(inputs.queues);
  const Tree previous_tree(inputs.previous);
  const FieldsByName clusters = IndexByName(cluster_tree.root());
  const FieldsByName previous = IndexByName(previous_tree.root()["candidates"]);

  std::vector<std::string_view> names(inputs.expected.begin(), inputs.expected.end());
  if (names.empty()) {
    for (const auto& [name, row] : previous) names.push_back(name);
    for (const auto& [name, record] : clusters) names.push_back(name);
    for (const auto [name, queue] : queues.root().members()) names.push_back(name);
  }

  std::vector<BenchmarkRun> candidates;
  std::set<std::string_view> listed;
  for (const std::string_view name : names) {
    if (!listed.insert(name).second) continue;
    const Field record = FindByName(clusters, name);
    const Field before = FindByName(previous, name);
    BenchmarkRun row = {.name = std::string(name),
                        .cluster = ReadRecord(record),
                        .job = ReadRecord(FirstJob(queues.root()[name])),
                        .accelerators = std::string((record ? record : before)["accelerators"].text())};
    row.state = Advance(PreviousState(before), CandidateState(row.cluster, row.job));
    candidates.push_back(std::move(row));
  }
  return candidates;
}

Json CandidatesToJson(const std::vector<BenchmarkRun>& candidates) {
  Json rows = Json::array();
  for (const BenchmarkRun& candidate : candidates) {
    rows.push_back({{"name", candidate.name},
                    {"accelerators", TextOrNull(candidate.accelerators)},
                    {"clusterStatus", TextOrNull(candidate.cluster.status)},
                    {"jobStatus", TextOrNull(candidate.job.status)},
                    {"result", ResultName(candidate.state.state)},
                    {"state", StateName(candidate.state.state)},
                    {"reason", candidate.state.reason},
                    {"message", candidate.state.message}});
  }
  return {{"candidates", std::move(rows)}};
}

Json ParseSkyOutput(std::string_view text, std::string_view name) {
  static const RE2 kTerminalCode(R"(\x1b\[[0-9;?]*[a-zA-Z])");
  // Notices may hold brackets too, but few of their lines start with one.
  constexpr int kMostTries = 32;
  std::string plain(text);
  RE2::GlobalReplace(&plain, kTerminalCode, "");
  int tries = 0;
  for (size_t at = 0; at < plain.size() && tries < kMostTries; at = std::min(plain.find('\n', at), plain.size()) + 1) {
    if (plain[at] != '[' && plain[at] != '{') continue;
    try {
      return ParseJson(std::string_view{plain}.substr(at));
    } catch (const Failure&) {
      ++tries;
    }
  }
  throw Failure(fmt::format("{} does not end in JSON; save the command's output with -o json", Printable(name)));
}

}  // namespace jobgate::skypilot
