#include <algorithm>

#include "base/numbers.h"
#include "diagnose/unscheduled.h"

namespace jobgate::stuck {
namespace {

constexpr size_t kMostKindsOfPod = 32;
constexpr const char* kConstraints[] = {"nodeSelector", "affinity", "topologySpreadConstraints", "volumes"};

// The API server gives every pod tolerations. One without them is from a snapshot that kept only some of its spec.
Field PartOfSpec(const JobPod& pod, const char* key) {
  const Field own = pod.root["spec"][key];
  return own || pod.root["spec"]["tolerations"] || pod.role == nullptr ? own : pod.role->spec[key];
}

std::string ConstraintsOf(const JobPod& pod) {
  std::string text;
  for (const char* key : {"nodeSelector", "affinity", "topologySpreadConstraints", "tolerations"})
    text += PartOfSpec(pod, key).Dump();
  for (const Field volume : PartOfSpec(pod, "volumes").items())
    text += volume["persistentVolumeClaim"]["claimName"].text();
  return text;
}

// Returns the first of the pods, with only the labels that all have.
Json CommonPod(std::span<const JobPod* const> pods) {
  const JobPod& first = *pods.front();
  Json spec = first.root["spec"].is_object() ? first.root["spec"].ToJson() : Json::object();
  spec.erase("nodeName");
  for (const char* key : {"nodeSelector", "affinity", "topologySpreadConstraints", "volumes", "tolerations"}) {
    if (const Field part = PartOfSpec(first, key)) spec[key] = part.ToJson();
  }
  Json labels = Json::object();
  for (const auto [key, value] : first.root["metadata"]["labels"].members()) {
    const auto has_it = [&, name = key, text = value.text()](const JobPod* pod) {
      return pod->root["metadata"]["labels"][name].text() == text;
    };
    if (std::ranges::all_of(pods, has_it)) labels[std::string(key)] = value.text();
  }
  return {{"metadata", {{"labels", std::move(labels)}}}, {"spec", std::move(spec)}};
}

}  // namespace

fit::Pod AsPlannedPod(const Role& role, size_t index) {
  fit::Pod pod{PodResources(role, {}), &role, index};
  pod.requests = pod.Requests().Bounded();
  pod.is_made = true;
  pod.needed = true;
  return pod;
}

MadePods::MadePods(const Evidence& evidence) : evidence_(evidence) {
  std::map<std::pair<const Role*, std::string>, size_t> by_demands;
  std::map<const Role*, size_t> by_role;
  for (const JobPod& pod : evidence.pods) {
    if (!pod.is_live() || pod.is_scheduled() || pod.root["spec"]["schedulingGates"].size() > 0) continue;
    std::string demands = ConstraintsOf(pod);
    for (const Field container : pod.root["spec"]["containers"].items()) demands += container["resources"].Dump();
    std::pair key(pod.role, std::move(demands));
    if (unscheduled_.size() >= kMostKindsOfPod && by_role.contains(pod.role) && !by_demands.contains(key)) {
      places_[&pod] = by_role.at(pod.role);
      continue;
    }
    const auto [entry, is_new] = by_demands.try_emplace(std::move(key), unscheduled_.size());
    if (is_new) unscheduled_.emplace_back();
    unscheduled_[entry->second].pods.push_back(&pod);
    by_role[pod.role] = places_[&pod] = entry->second;
  }
  for (LikePods& like : unscheduled_) like.role = &AddRole(CommonPod(like.pods), like.first(), std::ssize(like.pods));
}

const Role& MadePods::AddRole(Json pod, const JobPod& source, int64_t replicas) {
  const std::string key = std::to_string(written_.size());
  written_.push_back(source.role);
  const Field root = trees_.emplace_back(MakeDocument(Json{{key, std::move(pod)}})).root()[key];
  Role& role = roles_.emplace_back(source.role != nullptr ? source.role->name : "pod", root, root);
  role.replicas = replicas;
  if (source.role != nullptr) role.replicas_field = source.role->count_field();
  return role;
}

// An operator or a queue may steer each pod by itself, and then only the template says what holds for all.
const Role* MadePods::RoleOfAll(const Role& written) {
  if (const auto known = of_all_.find(&written); known != of_all_.end()) return known->second;
  std::vector<const JobPod*> pods;
  for (const JobPod& pod : evidence_.pods) {
    if (pod.role == &written && pod.is_live()) pods.push_back(&pod);
  }
  if (pods.empty()) return nullptr;
  std::stable_partition(pods.begin(), pods.end(), [](const JobPod* pod) { return !pod->is_scheduled(); });
  Json common = CommonPod(pods);
  const std::string constraints = ConstraintsOf(*pods.front());
  const auto is_alike = [&](const JobPod* pod) { return ConstraintsOf(*pod) == constraints; };
  if (std::ssize(pods) < written.replicas || !std::ranges::all_of(pods, is_alike)) {
    common["metadata"]["labels"] = written.pod["metadata"]["labels"].ToJson();
    for (const char* key : kConstraints) common["spec"][key] = written.spec[key].ToJson();
  }
  return of_all_[&written] = &AddRole(std::move(common), *pods.front(), written.replicas);
}

std::unique_ptr<fit::PlannedJob> MadePods::Plan(const std::vector<size_t>& places,
                                                const std::vector<int64_t>& counts) const {
  auto at = std::make_unique<fit::PlannedJob>(evidence_.kind, evidence_.job);
  at->pods.clear();
  at->plan.stages.clear();
  at->plan.exclusive.clear();
  for (const size_t place : places) at->pods.push_back(AsPlannedPod(*unscheduled_[place].role, at->pods.size()));
  if (counts.empty()) return at;
  at->plan.stages.push_back({.counts = counts});
  for (fit::Pod& pod : at->pods) pod.needed = counts[pod.index] > 0;
  return at;
}

std::unique_ptr<fit::PlannedJob> MadePods::PlanWholeJob(const Role* role) {
  auto at = std::make_unique<fit::PlannedJob>(evidence_.kind, evidence_.job);
  const std::vector<Role>& roles = evidence_.job.roles;
  std::vector<Stage>& stages = at->plan.stages;
  // A Job's pods that find each other by name wait for each other, though it could be started in waves.
  if (evidence_.kind.info().group == kBatchJobType.group && roles.size() == 1 && roles[0].spec["subdomain"]) {
    const auto has_run = [](const JobPod& pod) { return pod.phase == "Succeeded"; };
    if (std::ranges::none_of(evidence_.pods, has_run)) stages[0].counts[0] = roles[0].replicas;
  }
  std::erase_if(stages, [&](const Stage& stage) {
    return role == nullptr || !evidence_.job.unchecked.empty() ||
           stage.counts[static_cast<size_t>(role - roles.data())] == 0;
  });
  for (fit::Pod& pod : at->pods) {
    const size_t index = pod.index;
    if (const Role* made = RoleOfAll(roles[index])) pod = AsPlannedPod(*made, index);
    pod.needed = std::ranges::any_of(stages, [index](const Stage& stage) { return stage.counts[index] > 0; });
  }
  return at;
}

Field MadePods::InManifest(const Field& field) const {
  if (field.nowhere()) return field;
  const Path path = field.path();
  const auto* key = path.empty() ? nullptr : std::get_if<std::string>(&path.steps().front());
  const std::optional<size_t> number = key == nullptr ? std::nullopt : ParseWholly<size_t>(*key);
  if (!number || *number >= written_.size()) return field;
  const Role* role = written_[*number];
  return role == nullptr ? Field() : role->pod.at(Path(std::vector(path.steps().begin() + 1, path.steps().end())));
}

}  // namespace jobgate::stuck
