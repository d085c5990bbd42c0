#include "diagnose/evidence/job_pod.h"

#include <algorithm>
#include <ranges>

#include "base/masking.h"
#include "base/text.h"
#include "job/totals.h"

namespace jobgate {
namespace {

bool HasContainersOf(const Role& role, const Field& pod) {
  return !role.containers.empty() && std::ranges::all_of(role.containers, [&](const Container& container) {
    const Field made = pod["spec"][container.init ? "initContainers" : "containers"].find("name", container.name);
    return made && made["image"].text() == container.field["image"].text();
  });
}

// Each operator names the role in a label of its own, and most do so in the pod's name too.
int LikenessTo(const Role& role, const Field& pod, const Workload& job) {
  const std::string wanted = Lower(role.name);
  int likeness = HasContainersOf(role, pod) ? 1 : 0;
  std::string_view name = pod["metadata"]["name"].text();
  if (name.starts_with(job.name)) name.remove_prefix(job.name.size());
  if ((std::string(name) + "-").find("-" + wanted + "-") != std::string::npos) likeness += 2;
  for (const auto [key, value] : pod["metadata"]["labels"].members()) {
    if (value.text().size() != wanted.size() || Lower(value.text()) != wanted) continue;
    // The template's own labels, and those that hold the job's name, match only by chance.
    if (!role.pod["metadata"]["labels"][key] && wanted != job.name) return likeness + 4;
  }
  return likeness;
}

const Role* RoleOfPod(const Field& pod, const Workload& job) {
  constexpr size_t kMostRolesCompared = 100;
  if (job.roles.size() == 1) return job.roles.data();
  const Role* best = nullptr;
  int most = 0;
  for (const Role& role : std::span(job.roles).first(std::min(job.roles.size(), kMostRolesCompared))) {
    const int likeness = LikenessTo(role, pod, job);
    if (likeness >= most) best = likeness > most ? &role : nullptr;
    most = std::max(most, likeness);
  }
  return best;
}

}  // namespace

JobPod::JobPod(const JobFamily::Member& member, const JobFamily& family, const Workload& job)
    : context(job.context),
      root(member.object),
      name(member.name()),
      owner_uid(member.owner_uid),
      phase(root["status"]["phase"].text()),
      node_name(root["spec"]["nodeName"].text()),
      created(ParseTime(root["metadata"]["creationTimestamp"].text())),
      role(RoleOfPod(root, job)),
      events(family.EventsAbout(root)) {
  for (const bool init : {true, false}) {
    for (const Field status : root["status"][init ? "initContainerStatuses" : "containerStatuses"].items()) {
      const std::string_view container = status["name"].text();
      containers.push_back(
          {container, status, root["spec"][init ? "initContainers" : "containers"].find("name", container), init});
    }
  }
}

bool JobPod::is_scheduled() const {
  return !node_name.empty() || !containers.empty() || !Contains({"", "Pending"}, phase) ||
         condition("PodScheduled")["status"].text() == "True";
}

Field JobPod::LatestEvent(std::initializer_list<std::string_view> reasons) const {
  Field latest;
  for (const Field& event : events) {
    if (Contains(reasons, event["reason"].text())) latest = event;
  }
  return latest;
}

PodGpus JobPod::Accelerators() const {
  return CountGpus(root, PodSpec(root["spec"]), root["metadata"]["namespace"].text(), *context,
                   {.pod_status = root["status"]});
}

Field JobPod::WrittenContainer(std::string_view container) const {
  if (role == nullptr) return {};
  const auto found = std::ranges::find(role->containers, container, &Container::name);
  return found == role->containers.end() ? Field() : found->field;
}

std::string JobPod::Status() const {
  const auto word = [](std::string_view text) { return Relayed(text, 40); };
  if (phase == "Succeeded") return "Completed";
  if (root["metadata"]["deletionTimestamp"] && !has_ended()) return "Terminating";
  if (const Field reason = root["status"]["reason"]; !reason.text().empty()) return word(reason.text());
  if (const Field reason = condition("PodScheduled")["reason"];
      !is_scheduled() && reason && reason.text() != "Schedulable")
    return word(reason.text());
  for (const ContainerStatus& container : containers) {
    const std::string prefix = container.init ? "Init:" : "";
    const Field ended = container.status["state"]["terminated"];
    if (ended["exitCode"].integer().value_or(0) != 0)
      return prefix + word(ended["reason"] ? ended["reason"].text() : "Error");
    if (const Field reason = container.waiting()["reason"]) return prefix + word(reason.text());
    if (container.init && !container.is_sidecar() && container.status["state"]["running"]) return "Init:Running";
  }
  if (phase == "Running" && condition("Ready")["status"].text() == "False") return "NotReady";
  return phase.empty() ? "Pending" : word(phase);
}

}  // namespace jobgate
