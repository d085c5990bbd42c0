#include "kinds/tfjob/tfjob.h"
#include "base/text.h"

namespace jobgate {
namespace tfjob {
namespace {

constexpr DetailSlot<bool> kWasFoldedSlot;

constexpr int kDefaultPort = 2222;
constexpr std::string_view kDefaultImage = "tensorflow/tensorflow:1.3.0";

// Returns the pod that the operator makes for a parameter server with no template, or for TensorBoard, so that rules
// and policy see its image and its volumes. `block` is the field that asks for it.
Field StockPod(const Field& block, Workload& job) {
  const Field image = job.root["spec"]["tfImage"];
  // No image reference is this long, and each stock pod has a copy.
  constexpr size_t kLongestImage = 1024;
  Json container = {{"name", "tensorflow"},
                    {"image", Shorten(image.text().empty() ? kDefaultImage : image.text(), kLongestImage)}};
  if (block["volumeMounts"]) container["volumeMounts"] = block["volumeMounts"].ToJson();
  Json spec = {{"restartPolicy", "OnFailure"}, {"containers", Json::array({std::move(container)})}};
  if (block["volumes"]) spec["volumes"] = block["volumes"].ToJson();

  const Path first = {"spec", "containers", size_t{0}};
  Derivation derivation{.sources = {{first / "image", {image.origin().path}},
                                    {first / "volumeMounts", {block["volumeMounts"].origin().path}},
                                    {{"spec", "volumes"}, {block["volumes"].origin().path}}},
                        .fallback = block.origin().path};
  return job.derived.emplace_back(std::make_shared<Tree>(Json{{"spec", std::move(spec)}}, std::move(derivation)))
      ->root();
}

class TfJob : public Kind {
 public:
  TfJob()
      : Kind({.group = "tensorflow.org",
              .version = "v1alpha1",
              .kind = "TfJob",
              .plural = "tfjobs",
              .schema_file = "tfjob.yaml",
              .schema = "TfJob2017",
              .schema_options = {.unknown_fields = UnknownFields::kWarn, .enforced_by_crd = false},
              .has_status = false,
              .controller = {"tf-operator", {}},
              .children = {{kBatchJobType}},
              .pod_label = "tf_job_name"},
             WithPodRules({Rules()})) {}

  Workload Read(const Field& written, std::string_view namespace_name, const Context& context) const override {
    // No CRD checks the keys, and the operator takes them in any case. Rules and policy must see what it sees.
    std::shared_ptr<const Tree> folded = schema()->FoldKeys(written);
    const Field root = folded ? folded->root() : written;
    Workload job(root, namespace_name, context);
    kWasFoldedSlot.Fill(job, folded != nullptr);
    if (folded) job.derived.push_back(std::move(folded));
    job.queue = Field();
    for (const Field replica : root["spec"]["replicaSpecs"].items()) {
      if (!replica.is_object()) continue;
      const bool stock = !replica["template"] && TypeOf(replica) == kParameterServer;
      Role& role = job.roles.emplace_back(std::string(TypeOf(replica)), replica,
                                          stock ? StockPod(replica, job) : replica["template"]);
      role.replicas_field = replica["replicas"];
      role.replicas = role.replicas_field.integer().value_or(1);
      if (replica["template"]["spec"]) job.deadlines.push_back(role.spec["activeDeadlineSeconds"]);
    }
    if (const Field tensorboard = root["spec"]["tensorboard"]; tensorboard.is_object()) {
      // It serves beside the job, and is no replica of it.
      job.roles.emplace_back("tensorboard", tensorboard, StockPod(tensorboard, job)).replicas = 0;
    }
    return job;
  }

  void WriteDefaults(const Workload& job, Edits& edits) const override {
    if (HasKeysInOtherCase(job)) return;
    for (const Field replica : job.root["spec"]["replicaSpecs"].items()) {
      if (!replica.is_object()) continue;
      const Path path = replica.path();
      edits.Default(path / "tfReplicaType", kMaster);
      edits.Default(path / "replicas", 1);
      edits.Default(path / "tfPort", kDefaultPort);
    }
  }

  void WritePlatformDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits) const override {
    if (HasKeysInOtherCase(job)) return;
    WriteJobDefaults(job, defaults, edits);
    for (const Role& role : job.roles) {
      if (role.field["template"]) WritePodDefaults(job, role, defaults, edits);
    }
  }

  const Lifecycle* lifecycle() const override { return &JobLifecycle(); }
};

}  // namespace

bool HasKeysInOtherCase(const Workload& job) { return kWasFoldedSlot.Of(job); }

std::string_view TypeOf(const Field& replica) {
  const std::string_view type = replica["tfReplicaType"].text();
  return type.empty() ? kMaster : type;
}

}  // namespace tfjob

const Kind& TfJobKind() {
  static const tfjob::TfJob kKind;
  return kKind;
}

}  // namespace jobgate
