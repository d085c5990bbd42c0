#include <algorithm>

#include "base/text.h"
#include "policy/load.h"
#include "policy/namespace_policy.h"
#include "policy/requirements.h"
#include "validate/checks.h"
#include "validate/pod/pod_rules.h"

namespace jobgate {
namespace {

PlatformDefaults::Strings ReadStringMap(const Field& map) {
  PlatformDefaults::Strings strings;
  for (const auto [key, value] : map.members()) strings.emplace(key, value.text());
  return strings;
}

void CheckOwnRequirements(const Field& defaults, const Policy& policy, Findings& faults) {
  const Field queue = defaults["queue"];
  const bool is_fixed = queue && queue.text().find("${") == std::string_view::npos;
  if (is_fixed && !policy.allowed_queues.empty() && !MatchesAnyGlob(policy.allowed_queues, queue.text())) {
    faults.Error(queue, fmt::format("the default queue {} is not among allowedQueues", Show(queue)),
                 "use " + ListChoices(policy.allowed_queues));
  }
  if (policy.limits.run_time)
    CheckBetween(defaults["activeDeadlineSeconds"], 1, policy.limits.run_time->count(), faults);
}

void CheckDefaultNames(const Field& defaults, Findings& faults) {
  CheckLabels(defaults["labels"], faults);
  CheckAnnotations(defaults["annotations"], faults);
  // A queue's name has to be both an object's name and a label's value.
  if (const Field queue = defaults["queue"];
      queue && CheckName(queue, NameFormat::kDnsSubdomain, "the queue", faults)) {
    CheckName(queue, NameFormat::kLabelValue, "the queue", faults);
  }
  for (const Field secret : defaults["imagePullSecrets"].items()) {
    CheckName(secret, NameFormat::kDnsSubdomain, "the secret", faults);
  }
  for (const auto [name, value] : defaults["env"].members()) {
    if (!name.empty() && std::ranges::all_of(name, [](char c) { return c > ' ' && c <= '~' && c != '='; })) continue;
    faults.Error(value, fmt::format("{} cannot name a variable", Quote(name)), "use letters, digits and _");
  }
  for (const auto [key, value] : defaults["annotations"].members()) {
    if (key.starts_with("jobgate.dev/") && key != "jobgate.dev/scale-task") {
      faults.Error(value, fmt::format("jobgate writes {} itself", Quote(key)), "remove it");
    }
  }
}

// The pod rules judge the selector and the tolerations, in a pod that is otherwise fine.
void CheckPlacement(const Field& gpu_pods, Findings& faults) {
  if (!gpu_pods.is_object()) return;
  Json spec = gpu_pods.ToJson();
  spec["containers"] = Json::array({{{"name", "main"}, {"image", "main:1"}}});
  const Tree pod({{"spec", std::move(spec)}}, {.sources = {{{"spec"}, {gpu_pods.origin().path}}}});
  const EmptyContext context;
  Workload job(pod.root(), "default", context);
  job.roles.emplace_back("main", pod.root(), pod.root());
  RunRules(PodRules(), job, nullptr, faults);
}

}  // namespace

PlatformDefaults ReadPolicyDefaults(const Field& defaults, const Policy& policy, Findings& faults) {
  const Tree sample(WithSampleNamespace(defaults, faults), {.sources = {{Path(), {defaults.path()}}}});
  CheckDefaultNames(sample.root(), faults);
  CheckOwnRequirements(defaults, policy, faults);
  const Field shared_memory = defaults["sharedMemory"];
  PlatformDefaults read{.labels = ReadStringMap(defaults["labels"]),
                        .annotations = ReadStringMap(defaults["annotations"]),
                        .queue = std::string(defaults["queue"].text()),
                        .queue_system = policy.queue_system,
                        .ttl_seconds = defaults["ttlSecondsAfterFinished"].integer(),
                        .deadline_seconds = defaults["activeDeadlineSeconds"].integer(),
                        .env = ReadStringMap(defaults["env"]),
                        .image_pull_secrets = ReadStrings(defaults["imagePullSecrets"]),
                        .gpu_node_selector = ReadStringMap(defaults["gpuPods"]["nodeSelector"]),
                        .shared_memory = shared_memory.is_true() || shared_memory.is_object(),
                        .autostop_minutes = defaults["autostopMinutes"].integer(),
                        .delete_idle_clusters = defaults["deleteIdleClusters"].is_true()};
  if (read.delete_idle_clusters && !defaults["autostopMinutes"]) {
    faults.Error(defaults["deleteIdleClusters"], "nothing says when a cluster is idle", "add autostopMinutes");
  }
  for (const Field toleration : defaults["gpuPods"]["tolerations"].items())
    read.gpu_tolerations.push_back(toleration.ToJson());
  if (const std::optional<Quantity> limit = Quantity::Read(shared_memory["sizeLimit"])) {
    if (*limit <= Quantity()) faults.Error(shared_memory["sizeLimit"], "the size must be above 0", "write it as 8Gi");
    read.shared_memory_limit = limit->str();
  }
  CheckPlacement(sample.root()["gpuPods"], faults);
  return read;
}

}  // namespace jobgate
