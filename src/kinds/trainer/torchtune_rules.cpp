// A torch job whose command is exactly [tune, run]: Trainer picks its recipe, from the runtime's name and the args.
#include "kinds/trainer/runtime.h"
#include "kinds/trainer/trainer.h"
#include "kube/quantity.h"

namespace jobgate {
namespace {

constexpr std::string_view kMultiNodeModel = "llama3.3-70b";
constexpr std::string_view kQwenModel = "qwen2.5-1.5b";
constexpr std::string_view kTunableModels[] = {"llama3.2-1b", "llama3.2-3b", kMultiNodeModel, kQwenModel};

struct TuneArgs {
  bool lora = false;
  bool dora = false;
  Field quantize;  // This argument turns quantisation on.

  bool qlora() const { return quantize && !dora; }
};

TuneArgs ReadTuneArgs(const Field& args) {
  TuneArgs result;
  for (const Field arg : args.items()) {
    const std::string_view text = arg.text();
    result.lora = result.lora || text.find("model.lora_attn_modules") != std::string_view::npos;
    const size_t equals = text.find('=');
    if (equals == std::string_view::npos || Lower(Trim(text.substr(equals + 1))) != "true") continue;
    if (text.find("model.use_dora") < equals) result.dora = true;
    if (text.find("model.quantize_base") < equals) result.quantize = arg;
  }
  return result;
}

// Returns "llama3.2-1b" for the runtime "torchtune-llama3.2-1b", and an empty name if Trainer knows no such model.
std::string_view TunedModel(std::string_view runtime) {
  const size_t dash = runtime.find('-');
  const std::string_view model = dash == std::string_view::npos ? "" : runtime.substr(dash + 1);
  return Contains(kTunableModels, model) ? model : "";
}

// Trainer counts any resource with "gpu" in its name, and the job's resources hide the runtime's.
int64_t GpusSeenByTrainer(const RuntimeView& view, const Field& trainer) {
  Field resources = trainer["resourcesPerNode"];
  const ReplicatedJob* entry = view.FindStep(kTrainerStep);
  if (!resources && entry != nullptr) resources = entry->FindContainer(kNode)["resources"];
  for (const char* side : {"requests", "limits"}) {
    for (const auto [name, amount] : resources[side].members()) {
      const int64_t gpus = Quantity::Read(amount).value_or(Quantity()).units();
      if (gpus != 0 && Lower(name).find("gpu") != std::string::npos) return gpus;
    }
  }
  return 0;
}

void CheckTuneSize(const Workload& job, std::string_view model, Findings& out) {
  const Field trainer = job.root["spec"]["trainer"];
  const Field nodes = trainer["numNodes"];
  const TuneArgs args = ReadTuneArgs(trainer["args"]);
  const Severity severity = SeveritySince22(job);
  const RuntimeView& view = RuntimeViewOf(job);
  // Before 2.4, Trainer overlooks the runtime's count.
  const Field count = !nodes && view.release.since_2_4() ? view.ml_policy["numNodes"] : nodes;
  if (count.integer() > 1) {
    if (model == kMultiNodeModel && !args.lora && !args.qlora()) return;
    out.Add(severity, nodes.origin(),
            fmt::format("TorchTune cannot run {} on {} nodes", model == kMultiNodeModel ? "LoRA" : model, Show(count)),
            "set numNodes to 1");
    return;
  }
  // On one device Trainer takes another recipe, which every model has.
  const bool one_device = trainer["numProcPerNode"].integer() == 1 || GpusSeenByTrainer(view, trainer) == 1;
  if (!args.qlora() || model == kMultiNodeModel || (one_device && model != kQwenModel)) return;
  out.Add(
      severity, args.quantize.origin(),
      fmt::format("TorchTune has no QLoRA recipe for {}{}", model, model == kQwenModel ? "" : " on several devices"),
      model == kQwenModel ? "remove this argument" : "ask for 1 GPU, or set numProcPerNode to 1");
}

void CheckTorchTune(const Workload& job, Findings& out) {
  const Field spec = job.root["spec"];
  const Field command = spec["trainer"]["command"];
  const bool tunes = command.size() == 2 && command.item(0).text() == "tune" && command.item(1).text() == "run";
  if (!tunes || !RuntimeViewOf(job).Uses("torch")) return;

  const Field runtime = spec["runtimeRef"]["name"];
  if (const std::string_view model = TunedModel(runtime.text()); !model.empty()) {
    CheckTuneSize(job, model, out);
  } else {
    out.Add(SeveritySince22(job), runtime.origin(),
            fmt::format("the command [tune, run] takes its model from the runtime's name, and {} holds none",
                        Show(runtime)),
            fmt::format("use a runtime named torchtune-MODEL, with {}", ListOf(kTunableModels)));
  }
  for (const Field arg : spec["trainer"]["args"].items()) {
    const std::string_view key = arg.text().substr(0, arg.text().find('='));
    if (!Contains({"output_dir", "tokenizer.path", "tokenizer.merges_file", "checkpointer.checkpoint_dir"}, key))
      continue;
    out.Add(SeveritySince22(job), arg.origin(), fmt::format("{} is the runtime's to set", Quote(key)),
            "remove this argument");
  }
}

constexpr Rule kTorchTuneRules[] = {
    {{.id = "trainjob/torchtune",
      .why = "For the command [tune, run], Trainer picks a recipe by the runtime's name, the job's size and its args, "
             "and refuses a job that it has none for.",
      .example = R"(kind: ClusterTrainingRuntime
metadata: {name: torchtune-llama3.2-1b}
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
  runtimeRef: {name: torchtune-llama3.2-1b}
  trainer: {command: [tune, run], numNodes: 2})",
      .fix = "Use one node, except for a full fine-tune of the 70b model, and leave paths to the runtime.",
      .needs_context = true},
     {CheckTorchTune}},
};

}  // namespace

RuleTable TorchTuneRules() { return kTorchTuneRules; }

}  // namespace jobgate
