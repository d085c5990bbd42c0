#include <algorithm>

#include "job/identity.h"
#include "kube/names.h"
#include "policy/requirements.h"

namespace jobgate {
namespace {

// Every field that makes a node pull an image.
std::vector<Field> ImageFields(const Workload& job) {
  std::vector<Field> fields = job.choices.images;
  const auto add = [&](const Field& field) {
    if (!field.text().empty()) fields.push_back(field);
  };
  for (const Role& role : job.roles) {
    for (const Container& container : role.containers) add(container.field["image"]);
    for (const Field volume : role.spec["volumes"].items()) add(volume["image"]["reference"]);
  }
  return fields;
}

// `allowed` is a host, which may be a glob, and an optional path that the repository must be in.
bool ComesFrom(const ImageReference& image, std::string_view allowed) {
  const size_t slash = allowed.find('/');
  if (!MatchesGlob(allowed.substr(0, slash), image.registry)) return false;
  if (slash == std::string_view::npos) return true;
  const std::string folder(allowed.substr(slash + 1));
  return MatchesGlob(folder, image.repository) || MatchesGlob(folder + "/*", image.repository);
}

void CheckRegistries(const Policy& policy, const Workload& job, Findings& out) {
  for (const Field& field : ImageFields(job)) {
    const std::optional<ImageReference> image = ParseImage(field.text());
    const auto allows = [&](const std::string& allowed) { return ComesFrom(*image, allowed); };
    if (image && std::ranges::any_of(policy.allowed_registries, allows)) continue;
    out.Error(field,
              image ? fmt::format("policy {} does not allow the image {}, which is on {}", policy.name, Show(field),
                                  image->registry)
                    : fmt::format("{} is no image reference, so policy {} cannot allow it", Show(field), policy.name),
              "use an image from " + ListChoices(policy.allowed_registries));
  }
}

void CheckMutableTags(const Policy& policy, const Workload& job, Findings& out) {
  for (const Field& field : ImageFields(job)) {
    const std::optional<ImageReference> image = ParseImage(field.text());
    if (!image || !image->digest.empty()) continue;
    if (!image->tag.empty() && !MatchesAnyGlob(policy.mutable_tags, image->tag)) continue;
    out.Error(field,
              fmt::format("the image {} has {}, which policy {} forbids", Show(field),
                          image->tag.empty() ? "no tag and so follows latest" : "a tag that can move", policy.name),
              MatchesAnyGlob(policy.mutable_tags, "1.0") ? "pin it by digest, as in image@sha256:..."
                                                         : "pin a version or a digest, as in image:1.4.2");
  }
}

void CheckPrivileged(const Policy& policy, const Workload& job, Findings& out) {
  const auto forbid = [&](const Field& field) {
    if (!field.is_true()) return;
    out.Error(field, fmt::format("policy {} forbids privileged containers", policy.name),
              "remove it, and list what you need in securityContext.capabilities.add");
  };
  for (const Role& role : job.roles) {
    forbid(role.spec["securityContext"]["windowsOptions"]["hostProcess"]);
    for (const Container& container : role.containers) {
      forbid(container.field["securityContext"]["privileged"]);
      forbid(container.field["securityContext"]["windowsOptions"]["hostProcess"]);
    }
  }
}

void CheckHostPaths(const Policy& policy, const Workload& job, Findings& out) {
  for (const Role& role : job.roles) {
    for (const Field volume : role.spec["volumes"].items()) {
      const Field host_path = volume["hostPath"];
      if (!host_path) continue;
      out.Error(host_path,
                fmt::format("policy {} forbids mounting the node's {}", policy.name, Show(host_path["path"])),
                "use a persistentVolumeClaim or an emptyDir")
          .detail += Fingerprint(host_path["path"].cell());
    }
  }
}

constexpr Requirement kPodRequirements[] = {
    {{.id = "policy/registry",
      .why = "An image is not from one of allowedRegistries. An image with no host, such as ubuntu, is on docker.io.",
      .example = "allowedRegistries: [registry.example.com]",
      .fix = "Push the image to an allowed registry, and name it there."},
     {Concern::kPods, [](const Policy& policy) { return !policy.allowed_registries.empty(); }, CheckRegistries}},
    {{.id = "policy/mutable-tag",
      .why = "An image has no tag, or one that moves, so two pods of one job could run different code.",
      .example = "forbidMutableTags: true",
      .fix = "Pin a version or a digest."},
     {Concern::kPods, [](const Policy& policy) { return !policy.mutable_tags.empty(); }, CheckMutableTags}},
    {{.id = "policy/privileged",
      .why = "A privileged container has the whole node.",
      .example = "forbidPrivileged: true",
      .fix = "Remove privileged, and add only the capabilities that you need."},
     {Concern::kPods, [](const Policy& policy) { return policy.forbid_privileged; }, CheckPrivileged}},
    {{.id = "policy/host-path",
      .why = "A hostPath volume opens the node's own files to the job.",
      .example = "forbidHostPaths: true",
      .fix = "Use a persistentVolumeClaim or an emptyDir."},
     {Concern::kPods, [](const Policy& policy) { return policy.forbid_host_paths; }, CheckHostPaths}},
};

}  // namespace

std::span<const Requirement> PodRequirements() { return kPodRequirements; }

}  // namespace jobgate
