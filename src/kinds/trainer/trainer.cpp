#include "kinds/trainer/trainer.h"

#include <algorithm>

#include "defaults/platform.h"
#include "kinds/jobset/jobset.h"
#include "kinds/trainer/merge.h"
#include "kinds/trainer/patches.h"
#include "kinds/trainer/runtime.h"
#include "kube/quantity.h"
#include "queues/volcano/names.h"

namespace jobgate {
namespace {

KindInfo RuntimeKindInfo(const ResourceType& type) {
  return {.group = type.group,
          .version = type.version,
          .kind = type.kind,
          .plural = type.plural,
          .schema_file = "trainer.yaml",
          .schema = "TrainingRuntime",
          .namespaced = type.namespaced,
          .is_job = false,
          .has_status = false};
}

KindInfo TrainJobKindInfo() {
  return {.group = kTrainJobType.group,
          .version = kTrainJobType.version,
          .kind = kTrainJobType.kind,
          .plural = kTrainJobType.plural,
          .schema_file = "trainer.yaml",
          .schema = "TrainJob",
          .telling_field = "runtimeRef",
          .amends_status_writes = true,
          .controller = {"trainer",
                         {"system:serviceaccount:kubeflow-system:kubeflow-trainer-controller-manager",
                          "system:serviceaccount:kubeflow:kubeflow-trainer-controller-manager"}},
          // A runtime can be unknown at admission, or be edited later.
          .children = {{.type = kJobSetType, .same_name = true, .limits_hold = true}},
          .pod_label = kJobSetPodLabel,
          .lookups = {kRuntimeType, kClusterRuntimeType, kJobSetType}};
}

class Runtime : public Kind {
 public:
  explicit Runtime(const ResourceType& type)
      : Kind(RuntimeKindInfo(type), WithJobSetRules(JoinRuleTables({RuntimeRules(), RuntimePolicyRules()}))) {}

  Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const override {
    Workload job(root, namespace_name, context);
    const auto view = std::make_shared<RuntimeView>(JobSetView::Holder::kRuntime, root["spec"],
                                                    ReadTrainerRelease(Field(), root["spec"], context));
    for (ReplicatedJob& entry : view->jobs) {
      entry.sized_later = StepOf(entry) == kTrainerStep || (view->Uses("mpi") && entry.name == kNode);
      if (entry.sized_later || entry.parallelism < 1) entry.parallelism = 1;
      // Trainer hands JobSet these counts.
      entry.completions = entry.parallelism;
      if (entry.replicas == 0) entry.replicas = 1;
    }
    AdoptRuntimeView(view, job);
    return job;
  }
};

// Uses the job's own deadline. If it has none, the runtime may bound the JobSet, or every one of its Jobs.
void ReadTrainJobDeadlines(const RuntimeView& view, bool is_managed_elsewhere, Workload& job) {
  // Before 2.2 the API server would drop the field after admission, so only the annotation can be stored.
  const bool has_field = !view.release.before_2_2();
  const Field own = job.root["spec"]["activeDeadlineSeconds"];
  const bool own_counts = own && (has_field || !view.release.from_crd);
  job.deadlines = own_counts ? std::vector<Field>{own} : DeadlinesOf(view, view.release.since_2_4());
  if (!std::ranges::all_of(job.deadlines, &Field::exists)) job.deadlines.clear();
  if (!is_managed_elsewhere) ReadDeadlineAnnotation(job);
  if (job.deadlines.empty() && (has_field || !is_managed_elsewhere))
    job.deadlines = {has_field ? own : job.root["metadata"]["annotations"][kDeadlineAnnotation]};
}

// Trainer gives a Flux job's nodes an init container, whose image a variable of the trainer can change.
void AddFluxImage(const RuntimeView& view, Workload& job) {
  constexpr std::string_view kFluxImage = "ghcr.io/converged-computing/flux-view-ubuntu:tag-jammy";
  if (!view.Uses("flux") || view.Find(kNode) == nullptr) return;
  const ReplicatedJob* trainer = view.FindStep(kTrainerStep);
  const Field chosen =
      trainer != nullptr ? trainer->FindContainer(kNode)["env"].find("name", "FLUX_VIEW_IMAGE") : Field();
  if (chosen["value"]) return job.choices.images.push_back(chosen["value"]);
  Derivation derivation{.fallback = {"spec", "runtimeRef"},
                        .fallback_name = "the init container that Trainer adds for Flux"};
  const auto added = std::make_shared<Tree>(Json{{"FLUX_VIEW_IMAGE", kFluxImage}}, std::move(derivation));
  job.choices.images.push_back(job.derived.emplace_back(added)->root()["FLUX_VIEW_IMAGE"]);
}

class TrainJob : public Kind {
 public:
  TrainJob()
      : Kind(TrainJobKindInfo(),
             WithJobSetRules(JoinRuleTables({TrainJobRules(), TrainJobInitializerRules(), TrainJobFrameworkRules(),
                                             TorchTuneRules(), TrainJobPatchRules(), RuntimePolicyRules()}))) {}

  Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const override {
    Workload job(root, namespace_name, context);
    const Field spec = root["spec"];
    const RuntimeRef reference(spec["runtimeRef"]);
    const Lookup runtime = reference.Find(namespace_name, context);
    const Merged merged = MergeWithRuntime(spec, runtime.object, context);
    job.derived.push_back(merged.tree);
    const auto view =
        std::make_shared<RuntimeView>(JobSetView::Holder::kTrainJob, merged.tree->root()["spec"], merged.release);
    view->too_large = merged.too_large;
    view->partial = runtime.object == nullptr;
    AdoptRuntimeView(view, job);

    job.suspend = spec["suspend"];
    ReadTrainJobDeadlines(*view, lifecycle()->ManagedElsewhere(job), job);
    const Field gang_queue = view->metadata["annotations"][volcano::kQueueAnnotation];
    if (view->gang_policy["volcano"] || (view->partial && gang_queue)) {
      job.gang_queue = gang_queue;
      job.default_queue = "default";
    }
    job.waits_in_gang_queue = !job.gang_queue.nowhere() || NamesScheduler(job, volcano::kSchedulerName);
    AddFluxImage(*view, job);
    if (!job.queue && !job.gang_queue.nowhere()) {
      job.queue = gang_queue;
    } else {
      job.choices.queues.push_back(gang_queue);
    }
    if (view->partial && !reference.name.empty()) {
      job.unchecked =
          fmt::format("runtime {} is not known, so the checks that need it were left out", Quote(reference.name));
    }
    return job;
  }

  // Trainer's mutator respells `cpu: 0.5` when it has a patch to stamp. With no patch, the CRD refuses a fraction.
  void WriteDefaults(const Workload& job, Edits& edits) const override {
    if (job.root["spec"][kRuntimePatches].size() > 0) RespellFractions(job.root["spec"], edits);
  }

  void WritePlatformDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits) const override {
    WriteTrainJobDefaults(job, defaults, edits);
  }

  // When Trainer's mutator stamps a patch it also respells quantities, 8 as "8". The CRD compares their spelling, so a
  // second apply of the same file would be refused as a change.
  void CarryOver(const Workload& job, const Workload& before, Edits& edits) const override {
    WriteDefaults(job, edits);
    KeepTolerationsUnderKueue(job, before, edits);
    const Field resources = job.root["spec"]["trainer"]["resourcesPerNode"];
    const Field stored = before.root["spec"]["trainer"]["resourcesPerNode"];
    for (const char* side : {"requests", "limits"}) {
      for (const auto [name, amount] : resources[side].members()) {
        const Field old = stored[side][name];
        if (amount == old) continue;
        if (const auto value = Quantity::Read(amount); value && value == Quantity::Read(old))
          edits.Set(amount.path(), old.cell());
      }
    }
  }

  StartPlan Plan(const Workload& job) const override { return PlanJobSetStart(job); }

  const Lifecycle* lifecycle() const override { return &TrainJobLifecycle(); }
};

}  // namespace

const Kind& TrainJobKind() {
  static const TrainJob kKind;
  return kKind;
}

const Kind& TrainingRuntimeKind() {
  static const Runtime kKind(kRuntimeType);
  return kKind;
}

const Kind& ClusterTrainingRuntimeKind() {
  static const Runtime kKind(kClusterRuntimeType);
  return kKind;
}

}  // namespace jobgate
