#include "kinds/workloads/held_rollout.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "kube/owner.h"

namespace jobgate::workloads {
namespace {

// The API server keeps a count within 32 bits, and a product of two must fit in 64.
int64_t CountIn(const Field& field, int64_t fallback) {
  return std::clamp<int64_t>(field.integer().value_or(fallback), 0, INT32_MAX);
}

int64_t ReplicasOfSet(const Field& set) { return CountIn(set["spec"]["replicas"], 1); }

int64_t PodsBelowPartition(const Field& set) {
  return std::min(ReplicasOfSet(set), CountIn(set["spec"]["updateStrategy"]["rollingUpdate"]["partition"], 0));
}

// The controller adds a label to each ReplicaSet's copy.
bool IsCopyOfTemplate(const Field& copy, const Field& original) {
  const auto without_hash = [](const Field& pod) {
    Json labels = pod["metadata"]["labels"].ToJson();
    if (labels.is_object()) labels.erase("pod-template-hash");
    return labels;
  };
  return copy["spec"] == original["spec"] && copy["metadata"]["annotations"] == original["metadata"]["annotations"] &&
         without_hash(copy) == without_hash(original);
}

// The controller shares the count among the ReplicaSets that have pods, by their sizes. If none has, it takes the one
// with the Deployment's template, or else the newest.
HeldRollout RolloutOfPausedDeployment(const Workload& job) {
  HeldRollout held{.reason = "while it is paused, it makes pods from the template that it had",
                   .fix = "resume the rollout first"};
  std::optional<std::tuple<bool, std::string, std::string>> best;
  HeldRollout::Pods latest;
  int64_t total = 0;
  const auto visit = [&](const Field& set) {
    if (!OwnerOf(set).Is(job.root)) return;
    const Field pod = set["spec"]["template"];
    const bool is_current = IsCopyOfTemplate(pod, job.root["spec"]["template"]);
    HeldRollout::Pods pods{.name = std::string(set["metadata"]["name"].text()),
                           .pod_template = is_current ? nullptr : MakeDocument(pod.ToJson()),
                           .before = ReplicasOfSet(set)};
    total += pods.before;
    std::tuple rank(is_current, std::string(set["metadata"]["creationTimestamp"].text()), pods.name);
    if (pods.before > 0) {
      held.pods.push_back(std::move(pods));
    } else if (best < rank) {
      best = std::move(rank);
      latest = std::move(pods);
    }
  };
  if (!job.context->FetchEach("replicasets.apps", job.namespace_name, visit))
    return {.unchecked = "jobgate could not list the ReplicaSets from which the paused Deployment makes its pods"};
  if (held.pods.empty() && !best) return {};
  if (held.pods.empty()) held.pods.push_back(std::move(latest));
  int64_t left = ReplicasOfSet(job.root);
  for (HeldRollout::Pods& pods : held.pods) {
    pods.now = total > 0 ? ReplicasOfSet(job.root) * pods.before / total : 0;
    left -= pods.now;
  }
  std::ranges::max_element(held.pods, {}, &HeldRollout::Pods::before)->now += left;
  return held;
}

HeldRollout RolloutOfPartitionedSet(const Workload& job, const Field& before) {
  const Field status = before["status"];
  const std::string_view name = status["currentRevision"].text();
  const bool is_rolled_out = name == status["updateRevision"].text();
  const bool is_seen = status["observedGeneration"].integer() == before["metadata"]["generation"].integer();
  if (name.empty() || (is_rolled_out && is_seen && job.root["spec"]["template"] == before["spec"]["template"]))
    return {};
  const Lookup revision = job.context->Fetch({kRevisionType.resource(), job.namespace_name, name});
  if (!revision.object) {
    return {.unchecked = fmt::format(
                "jobgate could not read the ControllerRevision {}, from which the pods below the partition are made",
                Quote(name))};
  }
  const Tree tree(revision.object);
  const int64_t now = PodsBelowPartition(job.root);
  // Whoever halts a rollout keeps the pods that it has not reached.
  const int64_t unreached = std::min(ReplicasOfSet(before), CountIn(status["currentReplicas"], 0));
  const int64_t were = std::max(PodsBelowPartition(before), unreached);
  return {.pods = {{std::string(name), MakeDocument(tree.root()["data"]["spec"]["template"].ToJson()), were, now},
                   {"replica", nullptr, ReplicasOfSet(before) - were, ReplicasOfSet(job.root) - now}},
          .reason = "below its partition, it makes pods from the template that it had",
          .fix = "lower the partition first"};
}

}  // namespace

bool GrowsHeldRollout(const Field& now, const Field& before) {
  const bool grows = ReplicasOfSet(now) > ReplicasOfSet(before);
  if (now["kind"].text() == "Deployment") return grows && now["spec"]["paused"].is_true();
  const int64_t below = now["kind"].text() == "StatefulSet" ? PodsBelowPartition(now) : 0;
  return below > 0 && (grows || below > PodsBelowPartition(before));
}

std::string_view HeldRolloutSelector(std::string_view kind) {
  if (kind == "Deployment") {
    return R"cel(request.operation == "UPDATE" && object.spec.?paused.orValue(false) &&
  object.spec.replicas > oldObject.spec.replicas)cel";
  }
  if (kind != "StatefulSet") return {};
  return R"cel(request.operation == "UPDATE" && object.spec.?updateStrategy.?rollingUpdate.?partition.orValue(0) > 0 &&
  (object.spec.replicas > oldObject.spec.replicas || object.spec.updateStrategy.rollingUpdate.partition >
    oldObject.spec.?updateStrategy.?rollingUpdate.?partition.orValue(0)))cel";
}

HeldRollout FindHeldRollout(const Workload& now, const Workload& before) {
  HeldRollout held = now.root["kind"].text() == "Deployment" ? RolloutOfPausedDeployment(now)
                                                             : RolloutOfPartitionedSet(now, before.root);
  if (std::ranges::all_of(held.pods, [](const HeldRollout::Pods& pods) { return pods.pod_template == nullptr; }))
    held.pods.clear();
  return held;
}

}  // namespace jobgate::workloads
