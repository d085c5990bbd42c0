#include <algorithm>

#include "kinds/skypilot/read.h"
#include "kinds/skypilot/rules.h"
#include "kube/names.h"

namespace jobgate::skypilot {
namespace {

// Nothing more is concluded from a cloud that was misspelt, or that is newer than we are.
bool IsUnderstood(const Infra& infra) {
  return !infra.malformed && (infra.cloud.empty() || Contains(KnownClouds(), infra.cloud));
}

void CheckInfraField(const Task& task, const Field& field, Findings& out) {
  if (!field.is_string()) return;
  const Infra infra = ParseInfra(field.text());
  if (infra.malformed) {
    out.Error(field, fmt::format("{} is not CLOUD, CLOUD/REGION or CLOUD/REGION/ZONE", Show(field)),
              R"(write at most three parts, with "*" for one that may be anything)");
  } else if (!infra.cloud.empty()) {
    CheckChoice(task, field, infra.cloud, KnownClouds(), out);
  }
}

void CheckInfra(const Workload& job, Findings& out) {
  const Task& task = TaskOf(job);
  for (const Field& block : task.blocks) {
    CheckInfraField(task, block["infra"], out);
    if (const Field cloud = block["cloud"]; Lower(cloud.text()) == "k8s") {
      out.Error(cloud, R"("k8s" is short for Kubernetes only in infra)", "write infra: k8s");
    } else {
      CheckChoice(task, cloud, cloud.text(), KnownClouds(), out);
    }
  }
  for (const Alternative& alternative : task.first_alternatives()) {
    if (!alternative["infra"]) continue;
    for (const char* key : {"cloud", "region", "zone"}) {
      if (!alternative[key]) continue;
      out.Error(alternative[key], fmt::format("{} cannot be set together with infra", key),
                "remove it, and write infra: CLOUD/REGION/ZONE");
      break;
    }
  }
}

void CheckSamePriority(const Task& task, Findings& out) {
  const std::vector<Field> priorities = task.InUse("priority");
  for (const Field& priority : priorities) {
    if (priority == priorities.front()) continue;
    out.Error(
        priority,
        fmt::format("priority is {} here, but {} in another alternative", Show(priority), Show(priorities.front())),
        "set it once, directly under resources");
    return;
  }
}

void CheckAlternatives(const Workload& job, Findings& out) {
  const Task& task = TaskOf(job);
  const Field resources = task.blocks.front();
  const Field accelerators = AcceleratorsOf(resources);
  if (resources["any_of"] && resources["ordered"]) {
    out.Error(resources["ordered"], "ordered cannot be set together with any_of",
              "keep ordered if the order matters, and any_of if the cheapest should win");
  } else if (accelerators.size() > 1 && resources["ordered"].size() > 0) {
    out.Error(accelerators, "several accelerators cannot be set together with ordered",
              "give each accelerator an entry of its own in ordered");
  } else if (accelerators.size() > 1 && accelerators.is_array() && resources["any_of"].size() > 0) {
    out.Error(accelerators, "a list of accelerators has an order, and so cannot be set together with any_of",
              "write them in braces, as in {A100:8, H100:8}");
  }
  CheckSamePriority(task, out);
}

void CheckCloudFeatures(const Workload& job, Findings& out) {
  for (const Alternative& alternative : TaskOf(job).first_alternatives()) {
    const std::string_view cloud = alternative.infra.cloud;
    if (!IsUnderstood(alternative.infra) || cloud == "gcp") continue;
    bool has_tpu = false;
    for (const AcceleratorItem& item : ListAccelerators(alternative.accelerators())) {
      if (Lower(item.text).find("tpu") == std::string::npos) continue;
      has_tpu = true;
      if (alternative.infra.may_be_kubernetes()) break;
      out.Error(item.field, fmt::format("{} is a TPU, which {} does not have", Quote(item.text), cloud),
                "set infra to gcp or k8s");
    }
    // A TPU with no cloud means GCP.
    if (alternative["volumes"].size() > 0 && !has_tpu) {
      out.Error(alternative["volumes"], "resources.volumes works only on GCP",
                "set infra to gcp/REGION, or use the task's own volumes field");
    }
  }
}

bool CheckImageForm(const Field& field, Findings& out) {
  bool fine = field.is_string() || field.is_object();
  if (field.is_object()) fine = std::ranges::all_of(field.ToJson(), &Json::is_string);
  if (!fine) {
    out.Error(field, "image_id must be a string, or a map from region to string", "write docker:IMAGE, with no space");
  }
  return fine;
}

// SkyPilot sends an image that is for any region under one of these keys.
bool IsAnyRegion(std::string_view key) { return Contains({"", "null", "~"}, key); }

void CheckImage(const Alternative& alternative, std::string_view key, const Field& value, Findings& out) {
  const Infra& infra = alternative.infra;
  const std::string_view image = ContainerImage(key, value.text(), RunsContainers(infra));
  if (!image.empty() || Trim(value.text()) == "docker:") {
    // Slurm also takes the path of an image file, and a launch script may fill in a placeholder.
    if (infra.cloud == "slurm" || ParseImage(image)) return;
    out.Warn(value, fmt::format("{} is not the name of an image, and SkyPilot does not expand it", Quote(image)),
             "write docker:REGISTRY/NAME:TAG in lower case, or pass --image-id");
  } else if (infra.cloud.empty() && alternative["instance_type"]) {
    return;  // SkyPilot works the cloud out from the instance type, as it does from a region or a TPU.
  } else if (infra.cloud.empty() && infra.region.empty() && !alternative["zone"] && !alternative["accelerator_args"]) {
    out.Warn(value, fmt::format("{} is a machine image, which needs a cloud, and the task names none", Show(value)),
             R"(set infra, or pass --infra; for a container image, put "docker:" before it)");
  } else if (infra.cloud == "lambda") {
    out.Error(value, fmt::format("{} is read as a machine image, and Lambda runs only container images", Show(value)),
              R"(put "docker:" before it)");
  } else if (infra.cloud == "aws" && IsAnyRegion(key) && infra.region.empty() && !alternative["zone"] &&
             !value.text().starts_with("skypilot:") &&
             alternative["infra"].text().find("/*/") == std::string_view::npos) {
    out.Error(value, fmt::format("{} is a machine image, which on AWS belongs to one region", Show(value)),
              R"(set infra to aws/REGION; for a container image, put "docker:" before it)");
  }
}

void CheckImageForRegion(const Alternative& alternative, const Field& images, Findings& out) {
  const std::string_view region = alternative.infra.region;
  if (region.empty() || alternative.infra.may_be_kubernetes()) return;
  bool has_regions = false;
  for (const auto [key, value] : images.members()) {
    if (IsAnyRegion(key) || Lower(key) == Lower(region)) return;
    has_regions = has_regions || key != "docker";
  }
  if (has_regions) {
    out.Error(images, fmt::format("image_id has no image for the region {}", Quote(region)),
              "add REGION: IMAGE for it under image_id");
  }
}

void CheckImages(const Workload& job, Findings& out) {
  for (const Alternative& alternative : TaskOf(job).first_alternatives()) {
    const Field field = alternative["image_id"];
    if (!field || !CheckImageForm(field, out) || !IsUnderstood(alternative.infra)) continue;
    if (field.is_string()) CheckImage(alternative, {}, field, out);
    for (const auto [key, value] : field.members()) CheckImage(alternative, key, value, out);
    CheckImageForRegion(alternative, field, out);
  }
}

constexpr Rule kPlacementRules[] = {
    {{.id = "skypilot/infra",
      .why = "SkyPilot refuses a cloud that it does not know, and `infra` beside `cloud`, `region` or `zone`.",
      .example = "resources:\n  infra: gpc/us-central1",
      .fix = "Write `infra: CLOUD/REGION/ZONE`, or `infra: k8s/CONTEXT`. The later parts may be left out."},
     {CheckInfra}},
    {{.id = "skypilot/alternatives",
      .why = "A task lists its alternatives in one way, with or without an order, and they share one priority.",
      .example = "resources:\n  any_of: [{infra: aws}]\n  ordered: [{infra: gcp}]",
      .fix = "Put all of them in `any_of`, or all in `ordered`."},
     {CheckAlternatives}},
    {{.id = "skypilot/cloud-feature",
      .why = "TPUs are only on GCP and Kubernetes, and `resources.volumes` only on GCP.",
      .example = "resources:\n  infra: aws\n  accelerators: tpu-v6e-8",
      .fix = "Choose a cloud that has it."},
     {CheckCloudFeatures}},
    {{.id = "skypilot/image",
      .why =
          "Without `docker:` before it, an image is a machine image, which belongs to one cloud and often one region.",
      .example = "resources:\n  infra: lambda\n  image_id: pytorch/pytorch:2.7.0",
      .fix = "Put `docker:` before a container image. For a machine image, name its cloud and region."},
     {CheckImages}},
};

}  // namespace

RuleTable PlacementRules() { return kPlacementRules; }

}  // namespace jobgate::skypilot
