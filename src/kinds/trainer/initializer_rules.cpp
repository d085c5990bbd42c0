// The dataset and model that a TrainJob has fetched before it trains.
#include <re2/re2.h>

#include "kinds/trainer/runtime.h"
#include "kinds/trainer/trainer.h"

namespace jobgate {
namespace {

constexpr size_t kMaxStorageUriLength = 2048;

void CheckInitializerJob(const RuntimeView& view, const InitializerStep& step, const Field& field, Findings& out) {
  const ReplicatedJob* entry = view.Find(step.name);
  const Field container = entry == nullptr ? Field() : entry->FindContainer(step.name);
  if (!container) {
    out.Error(
        field,
        fmt::format("the runtime has no job {0} with a container {0} to fetch the {1}", Quote(step.name), step.field),
        fmt::format("use a runtime that has one, or remove initializer.{}", step.field));
  } else if (StepOf(*entry) != step.name) {
    out.Warn(field, fmt::format("the runtime's job {} lacks its step label, so this is ignored", Quote(step.name)),
             fmt::format("label that job's template {}: {}", kStepLabel, step.name));
  } else if (!container["volumeMounts"].find("name", "initializer") && !view.release.before_2_2()) {
    // Only a warning, since Trainer 2.2 runs such a job, and cannot be told from 2.3.
    out.Warn(field,
             fmt::format("Trainer 2.3 refuses this, as the runtime's container {} mounts no volume \"initializer\"",
                         Quote(step.name)),
             "mount a volume of that name in the runtime, shared with the trainer");
  }
}

void CheckInitializerJobs(const Workload& job, Findings& out) {
  const RuntimeView& view = RuntimeViewOf(job);
  if (view.partial) return;
  for (const InitializerStep& step : kInitializerSteps) {
    if (const Field field = job.root["spec"]["initializer"][step.field]) CheckInitializerJob(view, step, field, out);
  }
}

// An image of the team's own may know other schemes.
bool MayUseStockImage(const RuntimeView& view, const InitializerStep& step) {
  const ReplicatedJob* entry = view.Find(step.name);
  const std::string_view image = entry == nullptr ? "" : entry->FindContainer(step.name)["image"].text();
  return image.empty() || image.find(step.name) != std::string_view::npos;
}

// A URI can hold a credential, so no message shows more than its scheme.
void CheckStockUri(const InitializerStep& step, const Field& uri, const std::string& scheme, Findings& out) {
  const std::string_view location = uri.text().substr(scheme.size() + std::string_view("://").size());
  const bool is_dataset = step.field == "dataset";
  if (scheme == "hf") {
    const size_t slash = location.find('/');
    if (slash != std::string_view::npos && slash != 0 && slash + 1 < location.size()) return;
    out.Warn(uri, "the hf:// address lacks an owner or a repository, so the stock initializer crashes",
             "write it as hf://OWNER/REPOSITORY");
  } else if (scheme != "s3" && !(is_dataset && scheme == "cache")) {
    out.Warn(uri, fmt::format("the stock {} initializer does not know the scheme {}", step.field, Quote(scheme)),
             is_dataset ? "use hf://, s3:// or cache://" : "use hf:// or s3://");
  }
}

void CheckStorageUris(const Workload& job, Findings& out) {
  static const RE2 kStorageUri("([A-Za-z][A-Za-z0-9+.-]*)://.+");
  for (const InitializerStep& step : kInitializerSteps) {
    const Field uri = job.root["spec"]["initializer"][step.field]["storageUri"];
    if (uri.text().empty()) continue;
    std::string scheme;
    if (uri.text().size() > kMaxStorageUriLength) {
      out.Add(SeveritySince22(job), uri.origin(), fmt::format("storageUri has {} characters", uri.text().size()),
              fmt::format("use at most {}", kMaxStorageUriLength));
    } else if (!RE2::FullMatch(std::string(uri.text()), kStorageUri, &scheme)) {
      out.Add(SeveritySince22(job), uri.origin(), "storageUri is not of the form SCHEME://LOCATION",
              "write it as in hf://OWNER/REPOSITORY or s3://BUCKET/PATH");
    } else if (MayUseStockImage(RuntimeViewOf(job), step)) {
      CheckStockUri(step, uri, Lower(scheme), out);
    }
  }
}

constexpr Rule kInitializerRules[] = {
    {{.id = "trainjob/initializer",
      .why = "A dataset or model is fetched by a job of the runtime, named dataset-initializer or model-initializer.",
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
  initializer:
    dataset: {storageUri: "hf://example/tickets"})",
      .fix = "Use a runtime that has that job, or fetch the data in the trainer.",
      .needs_context = true},
     {CheckInitializerJobs}},
    {{.id = "trainjob/storage-uri",
      .why =
          "Trainer refuses a storageUri with no scheme, and its stock initializers crash on one that they do not know.",
      .example = R"(kind: TrainJob
spec:
  runtimeRef: {name: with-initializers}
  initializer:
    dataset: {storageUri: example/tickets})",
      .fix = "Write hf://OWNER/REPOSITORY or s3://BUCKET/PATH."},
     {CheckStorageUris}},
};

}  // namespace

RuleTable TrainJobInitializerRules() { return kInitializerRules; }

}  // namespace jobgate
