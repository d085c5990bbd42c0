// A TrainJob's changes to its runtime's pods. What they put there is judged by the pod rules, after the merge.
#include <map>
#include <set>
#include "kinds/jobset/jobset.h"
#include "kinds/trainer/patches.h"
#include "kinds/trainer/runtime.h"
#include "kinds/trainer/trainer.h"
#include "kube/versions.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

constexpr const char* kFrozenPatchFields[] = {"serviceAccountName",
                                              "volumes",
                                              "imagePullSecrets",
                                              "securityContext",
                                              "initContainers",
                                              "containers",
                                              "terminationGracePeriodSeconds",
                                              "resourceClaims",
                                              "schedulerName"};

// The built-in schema has the fields of every release, so it passes those that this cluster's CRD lacks.
void WarnOfFieldsTheCrdLacks(const Workload& job, Findings& out) {
  const TrainerRelease release = RuntimeViewOf(job).release;
  if (!release.from_crd) return;
  const Field spec = job.root["spec"];
  std::vector<Field> lacking = release.since_2_4() ? std::vector<Field>() : PatchFieldsSince24(spec);
  if (const CrdFields crd(kTrainJobType, *job.context); crd.known()) {
    for (const auto [key, value] : spec.members()) {
      if (!crd.Has(key)) lacking.push_back(value);
    }
    for (const auto [key, value] : spec["trainer"].members()) {
      if (!crd.Has("trainer", key)) lacking.push_back(value);
    }
  }
  for (const Field& field : lacking) {
    out.Warn(field,
             fmt::format("the cluster's Trainer has no field {}, so it would be refused or dropped",
                         Quote(FieldName(field))),
             "remove it, or ask the platform team which release of Trainer they run")
        .needs_context = true;
  }
}

void CheckPatchForm(const Workload& job, Findings& out) {
  const Field spec = job.root["spec"];
  for (const Field entry : spec[kRuntimePatches].items()) {
    CheckName(entry["manager"], NameFormat::kDomainPath, "the patch's manager", out);
  }
  std::string_view used;
  for (const std::string_view field : kOverrideFields) {
    if (spec[field].size() == 0) continue;
    if (!used.empty()) {
      out.Error(spec[used], fmt::format("no version of Trainer has both {} and {}", used, field),
                "use podSpecOverrides for 2.0, podTemplateOverrides for 2.1, and runtimePatches since 2.2");
    }
    used = field;
  }
  WarnOfFieldsTheCrdLacks(job, out);
}

// Holds the name of each container of one job, with the list that it is in.
using ContainerLists = std::set<std::pair<std::string_view, std::string_view>>;

ContainerLists ListContainers(const ReplicatedJob& entry) {
  ContainerLists known;
  for (const char* list : {"containers", "initContainers"}) {
    for (const Field container : entry.pod["spec"][list].items()) known.emplace(container["name"].text(), list);
  }
  return known;
}

void CheckPatchedContainers(const ReplicatedJob& entry, const ContainerLists& known, const Field& patch,
                            const char* list, Findings& out) {
  constexpr size_t kMostSuggested = 16;
  const std::string_view other_list = std::string_view(list) == "containers" ? "initContainers" : "containers";
  for (const Field container : patch[list].items()) {
    const Field name = container["name"];
    if (known.contains({name.text(), list})) continue;
    std::string fix = "put it in the runtime: a patch cannot add a container";
    if (known.contains({name.text(), other_list})) {
      fix = fmt::format("move it to {}", other_list);
    } else if (const Field others = entry.pod["spec"][list]; others.size() > kMostSuggested) {
      fix = "use the name of one of them";
    } else if (others.size() > 0) {
      std::vector<std::string_view> names;
      for (const Field other : others.items()) names.push_back(other["name"].text());
      fix = SuggestOneOf(name.text(), names);
    }
    out.Error(name, fmt::format("the runtime's job {} has no {} among its {}", Quote(entry.name), Show(name), list),
              fix);
  }
}

void CheckPatchTargets(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  if (view.partial || view.too_large) return;
  std::map<const ReplicatedJob*, ContainerLists> containers;
  for (const JobPatch& patch : ReadJobPatches(job.root["spec"])) {
    for (const Field& target : patch.targets) {
      const ReplicatedJob* entry = view.Find(target.text());
      if (entry == nullptr) {
        out.Error(target, fmt::format("the runtime has no job named {}", Show(target)), view.SuggestJob(target.text()));
        continue;
      }
      const auto [known, is_new] = containers.try_emplace(entry);
      if (is_new) known->second = ListContainers(*entry);
      for (const char* list : {"containers", "initContainers"})
        CheckPatchedContainers(*entry, known->second, patch.pod_spec, list, out);
    }
  }
}

void CheckPatchEnv(const Workload& job, Findings& out) {
  for (const JobPatch& patch : ReadJobPatches(job.root["spec"])) {
    for (const Field container : patch.pod_spec["containers"].items()) {
      if (container["env"].size() == 0) continue;
      const std::string_view name = container["name"].text();
      std::string home = name == kNode ? "trainer" : "";
      for (const InitializerStep& step : kInitializerSteps) {
        if (name == step.name) home = fmt::format("initializer.{}", step.field);
      }
      if (home.empty()) continue;
      out.Error(container["env"], fmt::format("a patch may not set variables of the container {}", Quote(name)),
                fmt::format("move them to spec.{}.env", home));
    }
  }
}

// Trainer's mutator owns each entry's `time`, so that is left out.
std::optional<Field> FindPatchChange(const Field& spec, const Field& before) {
  for (const std::string_view field : {kSpecOverrides, kTemplateOverrides}) {
    if (auto changed = FindDifference(spec[field], before[field])) return changed;
  }
  const Field patches = spec[kRuntimePatches];
  if (patches.size() != before[kRuntimePatches].size()) return patches;
  for (size_t i = 0; i < patches.size(); ++i) {
    for (const char* key : {"manager", "trainingRuntimeSpec"}) {
      if (auto changed = FindDifference(patches.item(i)[key], before[kRuntimePatches].item(i)[key])) return changed;
    }
  }
  return std::nullopt;
}

void CheckFrozenPatchFields(const Field& patches, const Field& before, Findings& out) {
  const auto jobs_of = [](const Field& entry) { return PatchedJobSet(entry)["spec"]["replicatedJobs"]; };
  const auto pod_of = [](const Field& job) { return job["template"]["spec"]["template"]["spec"]; };
  for (const Field entry : patches.items()) {
    const Field old_jobs = jobs_of(before.find("manager", entry["manager"].text()));
    for (const Field job : jobs_of(entry).items()) {
      const Field old_pod = pod_of(old_jobs.find("name", job["name"].text()));
      for (const char* key : kFrozenPatchFields) CheckUnchangedIfBothSet(pod_of(job)[key], old_pod[key], out);
    }
  }
}

// Trainer applies the change to the stored JobSet, which refuses it, and so the job never resumes.
void WarnOfFrozenPodChange(const Workload& job, const Workload& before, const Field& changed, Findings& out) {
  const RuntimeView& old = RuntimeViewOf(before);
  if (before.root["status"]["jobsStatus"].size() == 0) return;
  for (const ReplicatedJob& entry : RuntimeViewOf(job).jobs) {
    const ReplicatedJob* old_entry = old.Find(entry.name);
    const Field old_pod = old_entry == nullptr ? Field() : old_entry->pod["spec"];
    for (const char* key : {"affinity", "serviceAccountName", "volumes", "imagePullSecrets", "securityContext",
                            "resourceClaims", "schedulerName"}) {
      if (!FindDifference(entry.pod["spec"][key], old_pod[key])) continue;
      out.Warn(changed,
               fmt::format("the job's JobSet exists and takes no change to {}, so the job may never resume", key),
               "undo the change, or delete the TrainJob and create it again");
      return;
    }
  }
}

void CheckPatchUpdate(const Workload& job, const Workload& before, Findings& out) {
  const Field spec = job.root["spec"];
  const Field old = before.root["spec"];
  if (out.Broken(spec[kRuntimePatches])) return;
  const auto changed = FindPatchChange(spec, old);
  if (!changed) return;
  if (!job.suspend.is_true() && !before.suspend.is_true()) {
    out.Error(*changed, "patches can change only while the TrainJob is suspended",
              "set spec.suspend to true, wait for its pods to go, and try again");
    return;
  }
  CheckFrozenPatchFields(spec[kRuntimePatches], old[kRuntimePatches], out);
  WarnOfFrozenPodChange(job, before, *changed, out);
  for (const Field status : before.root["status"]["jobsStatus"].items()) {
    if (status["active"].integer().value_or(0) <= 0) continue;
    // This only warns, since the TrainJob's status can lag behind the JobSet's, which is what Trainer looks at.
    out.Warn(*changed, fmt::format("Trainer refuses a change to patches while job {} has pods", Show(status["name"])),
             "wait for its pods to go, and try again");
    return;
  }
}

constexpr Rule kPatchRules[] = {
    {{.id = "trainjob/patch-form",
      .why =
          "Each patch needs a manager such as example.com/team, and each version of Trainer has one field for patches. "
          "A field of another version is refused or dropped.",
      .example = R"(kind: TrainJob
spec:
  runtimeRef: {name: torch}
  runtimePatches: [{manager: me}])",
      .fix = "Write the manager as DOMAIN/NAME, and use only runtimePatches on Trainer 2.2 and later."},
     {CheckPatchForm}},
    {{.id = "trainjob/patch-target",
      .why =
          "Trainer takes a patch for a job or container that the runtime lacks, and adds it with no image. The Job is "
          "then refused, and the status stays empty.",
      .example = R"(kind: ClusterTrainingRuntime
metadata: {name: torch}
spec:
  mlPolicy: {torch: {}}
  template:
    spec:
      replicatedJobs:
        - name: node
          template:
            metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
            spec: {template: {spec: {containers: [{name: node, image: "registry.example.com/train:1.0"}]}}}
---
kind: TrainJob
spec:
  runtimeRef: {name: torch}
  runtimePatches:
    - manager: example.com/team
      trainingRuntimeSpec: {template: {spec: {replicatedJobs: [{name: worker}]}}})",
      .fix = "Use the runtime's own names; the trainer's job and container are usually both node.",
      .needs_context = true},
     {CheckPatchTargets}},
    {{.id = "trainjob/patch-env",
      .why = "Trainer refuses a patch that sets variables of the trainer's or an initializer's container.",
      .example = R"(kind: TrainJob
spec:
  runtimeRef: {name: torch}
  podTemplateOverrides:
    - targetJobs: [{name: node}]
      spec: {containers: [{name: node, env: [{name: EPOCHS, value: "3"}]}]})",
      .fix = "Move them to spec.trainer.env, or to the initializer's env."},
     {CheckPatchEnv}},
    {{.id = "trainjob/patch-update",
      .why = "Patches may change only while the job is suspended and has no pods, and then only in labels, annotations "
             "and placement.",
      .example = R"(kind: TrainJob
spec:
  runtimeRef: {name: torch}
---
kind: TrainJob
spec:
  runtimeRef: {name: torch}
  runtimePatches: [{manager: example.com/team}])",
      .fix = "Suspend the job first, or delete it and create it again."},
     {.on_update = CheckPatchUpdate}},
};

}  // namespace

RuleTable TrainJobPatchRules() { return kPatchRules; }

}  // namespace jobgate
