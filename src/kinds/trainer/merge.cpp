#include "kinds/trainer/merge.h"

#include <algorithm>

#include "base/budget.h"
#include "base/text.h"
#include "kinds/trainer/overlay.h"
#include "kinds/trainer/patches.h"
#include "kinds/trainer/runtime.h"

namespace jobgate {
namespace {

const Path& JobSetPath() {
  static const Path kPath{"spec", "template"};
  return kPath;
}

Path JobListPath() { return JobSetPath() / "spec" / "replicatedJobs"; }
Path PodPathOf(const Path& job) { return job / Path{"template", "spec", "template"}; }

Json StandInJob(std::string_view name, std::string_view step) {
  Json job = {{"name", name}};
  job["template"]["metadata"]["labels"][kStepLabel] = step;
  job["template"]["spec"]["template"]["spec"]["containers"].push_back({{"name", ContainerOfStep(step)}});
  return job;
}

// Returns the least that any runtime of this TrainJob must hold.
Json StandInRuntime(const Field& spec) {
  Json runtime;
  runtime["spec"]["mlPolicy"] = Json::object();
  Json& jobs = runtime["spec"]["template"]["spec"]["replicatedJobs"];
  for (const InitializerStep& step : kInitializerSteps) {
    if (spec["initializer"][step.field]) jobs.push_back(StandInJob(step.name, step.name));
  }
  jobs.push_back(StandInJob(kNode, kTrainerStep));
  return runtime;
}

class Merger {
 public:
  Merger(const Field& spec, Document base, const Field& runtime, bool stand_in, TrainerRelease release)
      : spec_(spec),
        trainer_(spec["trainer"]),
        runtime_(JobSetView::Holder::kRuntime, runtime["spec"], release),
        stand_in_(stand_in),
        overlay_(std::move(base), stand_in ? Path() : spec["runtimeRef"].path(),
                 fmt::format("runtime {}", Quote(spec["runtimeRef"]["name"].text()))),
        budget_(kMaxRepeatedBytes + 2 * Footprint(spec.cell())) {}

  Merged Run() && {
    MergeMetadata(JobSetPath(), spec_);
    for (const Field entry : spec_[kRuntimePatches].items())
      MergeMetadata(JobSetPath(), PatchedJobSet(entry)["metadata"]);
    for (const JobPatch& patch : ReadJobPatches(spec_)) ApplyPatch(patch);
    for (const ReplicatedJob& job : runtime_.jobs) {
      const auto path = overlay_.Find(JobListPath(), "name", job.name);
      if (!path) continue;
      SetCounts(job, *path);
      FillTrainer(job, *path);
      FillInitializer(job, *path);
    }
    return {.tree = std::move(overlay_).Finish(), .release = runtime_.release, .too_large = too_large_};
  }

 private:
  // Call before each copy of a part of the TrainJob. Once one is refused, so are all that follow.
  bool Afford(std::initializer_list<Field> parts) {
    if (too_large_) return false;
    size_t weight = 0;
    for (const Field& part : parts) weight += Footprint(part.cell());
    too_large_ = weight > budget_;
    if (!too_large_) budget_ -= weight;
    return !too_large_;
  }

  void MergeMetadata(const Path& object, const Field& metadata) {
    for (const char* key : {"labels", "annotations"}) {
      if (const Field map = metadata[key]) overlay_.Merge(object / "metadata" / key, map);
    }
  }

  // A target that the runtime lacks is left out here, and has a rule of its own.
  void ApplyPatch(const JobPatch& patch) {
    for (const Field& target : patch.targets) {
      // A stand-in could grow without bound, and one pod is enough to show what the patch holds.
      if (stand_in_ && &target != &patch.targets.front() && target.text() != kNode) continue;
      auto job = overlay_.Find(JobListPath(), "name", target.text());
      if (!job && stand_in_) job = AddPatchedJob(target);
      if (!job || !Afford({patch.job_metadata, patch.pod_metadata, patch.pod_spec})) continue;
      MergeMetadata(*job / "template", patch.job_metadata);
      MergeMetadata(PodPathOf(*job), patch.pod_metadata);
      MergePodSpec(PodPathOf(*job) / "spec", patch.pod_spec);
    }
  }

  // The added job has no pods, since under MPI a launcher may be one of numNodes.
  Path AddPatchedJob(const Field& name) {
    Path job = overlay_.Append(JobListPath(), "name", {{"name", name.text()}, {"replicas", 0}});
    overlay_.Attribute(job / "name", name);
    return job;
  }

  void MergePodSpec(const Path& pod, const Field& patch) {
    for (const auto [key, value] : patch.members()) {
      if (key == "containers" || key == "initContainers") {
        for (const Field container : value.items()) MergeContainer(pod / key, container);
      } else if (key != "targetJobs") {
        overlay_.Merge(pod / key, value);
      }
    }
  }

  void MergeContainer(const Path& list, const Field& patch) {
    auto container = overlay_.Find(list, "name", patch["name"].text());
    if (!container && stand_in_) {
      container = overlay_.Append(list, "name", {{"name", patch["name"].text()}});
      overlay_.Attribute(*container / "name", patch["name"]);
    }
    if (!container) return;
    for (const char* key : {"env", "volumeMounts", "securityContext"}) overlay_.Merge(*container / key, patch[key]);
    if (!runtime_.release.since_2_4()) return;
    MergeAmounts(*container / "resources", patch["resources"]);
    // A runtime that is not known may be the one that declares the claims.
    if (!stand_in_) overlay_.Merge(*container / "resources" / "claims", patch["resources"]["claims"]);
  }

  void SetCounts(const ReplicatedJob& job, const Path& path) {
    const std::string_view step = StepOf(job);
    const bool keeps_replicas = runtime_.release.since_2_4();
    // A replicas of 0 is lost on the way to the JobSet, whose default is 1.
    if ((!keeps_replicas && !ContainerOfStep(step).empty()) || job.replicas == 0) overlay_.Put(path / "replicas", 1);
    // Since 2.4, numNodes is shared out among the replicas. A remainder has a rule of its own.
    const int64_t shares = keeps_replicas ? std::max<int64_t>(job.replicas, 1) : 1;
    const auto share_of = [shares](int64_t total) { return total / shares + (total % shares > 0 ? 1 : 0); };

    int64_t count = job.parallelism;
    if (step == kTrainerStep && runtime_.ml_policy)
      count = share_of(runtime_.ml_policy["numNodes"].integer().value_or(1));
    count = std::max<int64_t>(count, 1);  // The TrainJob's own numNodes is not raised.
    const Field nodes = trainer_["numNodes"];
    const bool sized_by_job = runtime_.Uses("mpi") ? job.name == kNode : step == kTrainerStep;
    if (const auto asked = nodes.integer(); asked && sized_by_job) {
      count = share_of(runtime_.launcher_is_node() ? std::max<int64_t>(*asked, 2) - 1 : *asked);
    }
    for (const char* key : {"parallelism", "completions"}) {
      const Path field = path / "template" / "spec" / key;
      // A count that cannot be read stays so, for limits to see.
      const bool is_unread = sized_by_job && nodes && !nodes.integer();
      overlay_.Put(field, !is_unread ? Json(count) : Afford({nodes}) ? nodes.ToJson() : Json("too large"));
      if (sized_by_job) overlay_.Attribute(field, nodes);
    }
  }

  std::optional<Path> FindStepContainer(const Path& job, std::string_view name) {
    return overlay_.Find(PodPathOf(job) / "spec" / "containers", "name", name);
  }

  // Which of spec.trainer's settings go to a job.
  struct TrainerSettings {
    bool command = false;
    bool env = false;
    bool image = false;
    bool resources = false;
  };

  TrainerSettings SettingsFor(const ReplicatedJob& job) const {
    const bool is_trainer = StepOf(job) == kTrainerStep;
    const bool runs_training = is_trainer || (runtime_.launcher_is_node() && job.name == kNode);
    TrainerSettings gets{.command = is_trainer, .env = runs_training, .image = is_trainer, .resources = runs_training};
    if (!runtime_.release.since_2_4()) return gets;
    if (runtime_.Uses("mpi")) {
      gets.image = job.name == kNode || job.name == kLauncher;
      gets.resources = job.name == kNode || (is_trainer && runtime_.launcher_is_node());
    } else if (!runtime_.ml_policy) {
      gets.resources = false;
    }
    return gets;
  }

  void FillTrainer(const ReplicatedJob& job, const Path& path) {
    const TrainerSettings gets = SettingsFor(job);
    if (!gets.env && !gets.image && !gets.resources) return;
    const auto container = FindStepContainer(path, kNode);
    if (!container || !Afford({trainer_})) return;
    const Field of_runtime = job.FindContainer(kNode);
    if (gets.env) overlay_.Upsert(*container / "env", trainer_["env"]);
    if (gets.resources) {
      MergeResources(*container / "resources", of_runtime["resources"]);
      AddClaims(PodPathOf(path) / "spec", *container);
    }
    if (gets.command) {
      for (const char* key : {"command", "args"}) overlay_.Replace(*container / key, trainer_[key]);
    }
    if (!gets.image) return;
    overlay_.Replace(*container / "image", trainer_["image"]);
    if (!stand_in_ && of_runtime["image"].text().empty()) overlay_.Attribute(*container / "image", trainer_["image"]);
  }

  // The pod declares each of resourceClaimsPerNode, and the container uses all of it.
  void AddClaims(const Path& pod, const Path& container) {
    const Field claims = trainer_["resourceClaimsPerNode"];
    if (!runtime_.release.since_2_4()) return;
    overlay_.Upsert(pod / "resourceClaims", claims);
    for (const Field claim : claims.items()) {
      if (!claim["name"].is_string()) continue;
      const Path list = container / "resources" / "claims";
      Json use = {{"name", claim["name"].text()}};
      const std::optional<Path> found = overlay_.Find(list, "name", claim["name"].text());
      const Path place = found ? *found : overlay_.Append(list, "name", use);
      overlay_.Put(place, use);
      overlay_.Attribute(place, claim);
    }
  }

  void MergeResources(const Path& resources, const Field& of_runtime) {
    const Field asked = trainer_["resourcesPerNode"];
    if (!asked.is_object()) return;
    // Before 2.3, resourcesPerNode replaces the runtime's resources, and later it is merged into them. With no
    // mlPolicy, no later release heeds it at all.
    if (!stand_in_ && (!runtime_.ml_policy || runtime_.release.before_2_3())) {
      overlay_.Put(resources, Json::object());
      overlay_.Attribute(resources, asked);
    }
    // Before 2.4, resourcesPerNode makes Trainer drop the runtime's claims.
    if (of_runtime["claims"] && !runtime_.release.since_2_4()) overlay_.Put(resources / "claims", Json::array());
    MergeAmounts(resources, asked);
  }

  void MergeAmounts(const Path& resources, const Field& asked) {
    for (const auto& [side, other] : {std::pair{"requests", "limits"}, {"limits", "requests"}}) {
      for (const auto [name, amount] : asked[side].members()) {
        overlay_.Replace(resources / side / name, amount);
        // If the two sides disagree, the user can settle it, whichever of them the runtime wrote.
        if (!stand_in_) overlay_.Attribute(resources / other / name, asked[other][name]);
      }
    }
    if (!stand_in_) return;
    // The runtime may well have that limit.
    for (const auto [name, amount] : asked["requests"].members()) {
      if (NeedsLimit(name) && !asked["limits"][name]) overlay_.Replace(resources / "limits" / name, amount);
    }
  }

  void FillInitializer(const ReplicatedJob& job, const Path& path) {
    for (const InitializerStep& step : kInitializerSteps) {
      const Field initializer = spec_["initializer"][step.field];
      if (!initializer || StepOf(job) != step.name) continue;
      const auto container = FindStepContainer(path, step.name);
      if (!container || !Afford({initializer})) continue;
      overlay_.Upsert(*container / "env", initializer["env"]);
      if (const Field secret = initializer["secretRef"]) {
        overlay_.Replace(overlay_.Append(*container / "envFrom", "", Json::object()) / "secretRef", secret);
      }
    }
  }

  Field spec_;
  Field trainer_;
  RuntimeView runtime_;  // This is the runtime before the merge.
  bool stand_in_;
  Overlay overlay_;
  size_t budget_;
  bool too_large_ = false;
};

}  // namespace

RuntimeRef::RuntimeRef(const Field& reference)
    : group(reference["apiGroup"] ? reference["apiGroup"].text() : kTrainerGroup),
      kind(reference["kind"] ? reference["kind"].text() : kClusterRuntimeKind),
      name(reference["name"].text()) {}

Lookup RuntimeRef::Find(std::string_view namespace_name, const Context& context) const {
  if (group != kTrainerGroup || name.empty()) return {};
  if (kind == kClusterRuntimeKind) return context.Find({"clustertrainingruntimes.trainer.kubeflow.org", "", name});
  if (kind == kNamespacedRuntimeKind)
    return context.Find({"trainingruntimes.trainer.kubeflow.org", namespace_name, name});
  return {};
}

Merged MergeWithRuntime(const Field& spec, const Document& runtime, const Context& context) {
  if (runtime) Budget::Announce(Footprint(*runtime));
  const Document base = runtime ? runtime : MakeDocument(StandInRuntime(spec));
  const Tree tree(*base);
  return Merger(spec, base, tree.root(), !runtime, ReadTrainerRelease(spec, tree.root()["spec"], context)).Run();
}

bool NeedsLimit(std::string_view resource) { return resource.starts_with("hugepages-") || IsExtended(resource); }

}  // namespace jobgate
