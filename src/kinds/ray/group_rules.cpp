// The head and the worker groups: their names, sizes, start parameters and containers.

#include "base/keyed_hash.h"
#include "kinds/ray/pods.h"
#include "kinds/ray/ray.h"
#include "validate/checks.h"

namespace jobgate::ray {
namespace {

// The operator cuts "<cluster>-<group>" to this length for a pod's name.
constexpr size_t kLongestPodPrefix = 50;
// Each replica of several hosts is labelled with the group's name and six more characters.
constexpr size_t kLongestMultiHostName = 57;

void CheckGroupName(const Group& group, size_t cluster_name_size, Findings& out) {
  const Field field = group.field["groupName"];
  if (group.name == "headgroup") {
    out.Error(field, "\"headgroup\" is the head's own group, so the operator would take the head for a worker",
              "choose another name");
    return;
  }
  if (!field || !CheckName(field, NameFormat::kLabelValue, "the group name", out)) return;
  if (group.hosts > 1 && group.name.size() > kLongestMultiHostName) {
    out.Error(field,
              fmt::format("the name of a group with several hosts has {} characters, above the {} allowed",
                          group.name.size(), kLongestMultiHostName),
              "shorten it");
    return;
  }
  const size_t room = kLongestPodPrefix - std::min(cluster_name_size + 1, kLongestPodPrefix);
  const std::string pod = fmt::format("a-{}-worker", Lower(group.name.substr(0, room)));
  if (const auto fault = FindNameFault(pod, NameFormat::kDnsSubdomain)) {
    out.Error(field, fmt::format("the group name {} is part of its pods' names, and {}", Show(field), fault->problem),
              "use letters, digits and -");
  }
}

void CheckGroupNames(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  if (view.BuiltHead() == nullptr) return;
  const size_t cluster_name_size =
      job.name.size() + (view.holder == Holder::kCluster ? 0 : std::string_view("-xxxxx").size());
  TextSet<std::string_view> names;
  for (const Group& group : view.groups) {
    if (group.is_head) continue;
    if (!names.insert(group.name).second) {
      out.Error(group.field["groupName"], fmt::format("two groups are named {}", Quote(group.name)), "rename one");
    }
    CheckGroupName(group, cluster_name_size, out);
  }
}

void CheckGroupBounds(const Workload& job, Findings& out) {
  for (const Group& group : ViewOf(job).groups) {
    if (group.is_head) continue;
    const bool sound = CheckAtLeast(group.field["minReplicas"], 0, out);
    if (!CheckAtLeast(group.field["maxReplicas"], 0, out) || !sound || group.min_replicas <= group.max_replicas)
      continue;
    out.Error(group.field["minReplicas"],
              fmt::format("minReplicas is {}, above the maxReplicas of {}", group.min_replicas, group.max_replicas),
              "lower minReplicas or raise maxReplicas");
  }
}

void WarnOfGroupSize(const View& view, const Group& group, Findings& out) {
  const Field field = group.field;
  if (group.hosts < 1) {
    out.Warn(field["numOfHosts"],
             fmt::format("numOfHosts is {}, {}", group.hosts,
                         group.hosts == 0 && view.holder != Holder::kCluster ? "which the operator turns into 1"
                                                                             : "so the group has no pods"),
             "remove it, or set it to the pods in each replica");
  }
  if (group.min_replicas > group.max_replicas || group.max_replicas < 0 || out.Broken(field)) return;
  if (group.replicas > group.max_replicas) {
    out.Warn(field["replicas"],
             fmt::format("replicas is {}, but maxReplicas allows {}", group.replicas, group.max_replicas),
             "raise maxReplicas, or lower replicas");
  } else if (view.autoscales && group.max_replicas == kNoMaximum) {
    out.Warn(field["maxReplicas"], "the autoscaler may add workers without end", "set maxReplicas");
  } else if (!view.autoscales && group.replicas <= 0 && group.min_replicas == 0 && group.max_replicas > 0 &&
             group.max_replicas != kNoMaximum && !field["suspend"].is_true()) {
    out.Warn(field["replicas"], "the group has no workers, since only an autoscaler would use its maxReplicas",
             "set replicas, or set enableInTreeAutoscaling: true");
  }
}

void WarnOfGroupSizes(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  for (const Group& group : view.BuiltGroups()) {
    if (!group.is_head) WarnOfGroupSize(view, group, out);
  }
}

bool StartsRayItself(const View& view, const Group& group) {
  if (Lower(view.annotations["ray.io/overwrite-container-cmd"].text()) == "true") return true;
  const std::string command =
      Join(ReadStrings(group.ray["command"]), " ") + " " + Join(ReadStrings(group.ray["args"]), " ");
  return command.find("ray start") != std::string::npos;
}

void CheckStartParameters(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  for (const Group& group : view.groups) {
    if (const Field labels = group.params["labels"]) {
      out.Error(labels, "KubeRay takes no start parameter named labels", "move them to the group's own labels field");
    }
    CheckLabels(group.field["labels"], out);
    for (const char* key : {"num-cpus", "num-gpus", "memory", "resources"}) {
      if (group.field["resources"].size() > 0 && !group.params[key].text().empty()) {
        RefuseBeside(group.params[key], "the group's resources field", out);
      }
    }
    const Field custom = group.params["resources"];
    const std::string_view text = Trim(custom.text());
    if (text.starts_with('{') && Trim(text.substr(1)).starts_with('"') && !view.selects_cluster &&
        !StartsRayItself(view, group)) {
      out.Error(custom, "the shell that starts Ray strips the quotes from this JSON, and Ray then exits",
                "put single quotes around the JSON, inside the string, or use the group's resources field");
    }
  }
}

void CheckTakenContainerNames(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  for (const Group& group : view.BuiltGroups()) {
    const std::vector<Sidecar> sidecars = SidecarsOf(view, group);
    for (const char* list : {"initContainers", "containers"}) {
      const Field containers = group.pod["spec"][list];
      for (const Sidecar& sidecar : sidecars) {
        const Field taken = containers.find("name", sidecar.name);
        if (!taken) continue;
        out.Error(taken["name"], fmt::format("the operator adds a container named {} itself", Quote(sidecar.name)),
                  "choose another name");
      }
      if (const Field waiter = containers.find("name", "wait-gcs-ready"); waiter && !group.is_head) {
        out.Warn(waiter["name"],
                 "the operator adds a container named \"wait-gcs-ready\" itself, unless it is set up not to",
                 "remove this container, or choose another name");
      }
    }
  }
}

constexpr Rule kRayGroupRules[] = {
    {{.id = "ray/group-name",
      .why = "A group's name goes into the names and labels of its pods. With a bad or repeated one the cluster never "
             "becomes ready.",
      .example = R"(kind: RayCluster
spec:
  headGroupSpec: {template: ...}
  workerGroupSpecs: [{groupName: gpu_workers, replicas: 2, template: ...}])",
      .fix = "Give each group its own name of letters, digits and -."},
     {CheckGroupNames}},
    {{.id = "ray/group-bounds",
      .why = "KubeRay builds nothing if a group's minimum is negative or above its maximum.",
      .example = R"(kind: RayCluster
spec:
  headGroupSpec: {template: ...}
  workerGroupSpecs: [{groupName: gpu, minReplicas: 4, maxReplicas: 2, template: ...}])",
      .fix = "Keep 0 <= minReplicas <= maxReplicas."},
     {CheckGroupBounds}},
    {{.id = "ray/group-size",
      .severity = Severity::kWarning,
      .why = "A group has replicas, held between its bounds, times numOfHosts pods. Some values give it fewer than it "
             "asks for, none, or no ceiling.",
      .example = R"(kind: RayCluster
spec:
  headGroupSpec: {template: ...}
  workerGroupSpecs: [{groupName: gpu, replicas: 8, maxReplicas: 4, template: ...}])",
      .fix = "Keep replicas between the bounds, and give an autoscaling group a maxReplicas."},
     {WarnOfGroupSizes}},
    {{.id = "ray/start-parameters",
      .why =
          "rayStartParams are pasted into a shell command, and KubeRay refuses those that repeat a field of the group.",
      .example = R"(kind: RayCluster
spec:
  headGroupSpec:
    rayStartParams: {resources: '{"licence": 1}'}
    template: ...)",
      .fix = "State custom resources and labels in the group's resources and labels fields."},
     {CheckStartParameters}},
    {{.id = "ray/container-name",
      .why = "KubeRay adds containers of its own, and the API server refuses a pod with two of one name.",
      .example = R"(kind: RayCluster
spec:
  enableInTreeAutoscaling: true
  headGroupSpec:
    template: {spec: {containers: [{name: autoscaler, image: "rayproject/ray:2.52.0"}]}})",
      .fix = "Rename the container. To change the autoscaler's, use autoscalerOptions."},
     {CheckTakenContainerNames}},
};

}  // namespace

RuleTable GroupRules() { return kRayGroupRules; }

}  // namespace jobgate::ray
