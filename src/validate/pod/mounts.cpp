#include <algorithm>

#include "job/pod_sources.h"
#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr std::string_view kPropagations[] = {"None", "HostToContainer", "Bidirectional"};
constexpr std::string_view kRecursiveModes[] = {"Disabled", "IfPossible", "Enabled"};

struct PodVolumes {
  explicit PodVolumes(const Role& role) : declared(role.spec["volumes"]) {
    for (const std::string& name : role.added.volumes) declared.Add(name);
    for (const PodSources::Volume& each : SourcesOf(role).VolumesOf("image"))
      dropped.Insert(each.volume["name"].text());
  }

  Declarations declared;
  NameSet dropped;  // Image volumes, which go with their mounts unless a feature gate is on.
};

void CheckPropagation(const Field& field, const Container& container, Findings& out) {
  if (!RequireOneOf(field, kPropagations, out) || field.text() != "Bidirectional") return;
  const Field privileged = container.field["securityContext"]["privileged"];
  if (privileged.is_true() || out.Broken(privileged)) return;
  out.Error(field, "only a privileged container can have a Bidirectional mount",
            "use HostToContainer, or set securityContext.privileged: true");
}

void CheckRecursiveReadOnly(const Field& field, const Field& mount, Findings& out) {
  if (!RequireOneOf(field, kRecursiveModes, out) || field.text() == "Disabled") return;
  if (!mount["readOnly"].is_true() && !out.Broken(mount["readOnly"])) {
    out.Error(field, fmt::format("recursiveReadOnly is {} on a mount that is not read-only", Show(field)),
              "set readOnly: true");
  } else if (Contains({"HostToContainer", "Bidirectional"}, mount["mountPropagation"].text())) {
    ReportConflict(field, "mountPropagation", out);
  }
}

void CheckMountOptions(const Field& mount, const Container& container, Findings& out) {
  for (const auto [key, value] : mount.members()) {
    if (key == "subPathExpr" && IsFilled(value) && IsFilled(mount["subPath"])) {
      ReportConflict(value, "subPath", out);
    } else if (key == "subPath" || key == "subPathExpr") {
      CheckRelativePath(value, out);
    } else if (key == "mountPropagation") {
      CheckPropagation(value, container, out);
    } else if (key == "recursiveReadOnly") {
      CheckRecursiveReadOnly(value, mount, out);
    }
  }
}

void CheckMounts(const Role& role, Findings& out) {
  const PodVolumes volumes(role);
  for (const Container& container : role.containers) {
    NameSet paths;
    for (const Field mount : container.field["volumeMounts"].items()) {
      const Field name = mount["name"];
      if (volumes.dropped.Has(name.text())) continue;
      volumes.declared.CheckReference(name, "volume", "volumes", out);
      CheckMountOptions(mount, container, out);
      const Field path = mount["mountPath"];
      if (!Require(path, out)) continue;
      if (!container.init && std::ranges::count(role.added.mount_paths, path.text()) > 0) {
        out.Error(path, fmt::format("the operator mounts a volume at {} itself", Show(path)),
                  "choose another path, or remove this mount");
      } else {
        CheckUnique(path, paths, "the mount path", out);
      }
    }
  }
}

void CheckContainerDevices(const Container& container, const Declarations& volumes, const NameSet& not_claims,
                           Findings& out) {
  NameSet names;
  NameSet paths;
  for (const Field mount : container.field["volumeMounts"].items()) {
    names.Insert(mount["name"].text());
    paths.Insert(mount["mountPath"].text());
  }
  for (const Field device : container.field["volumeDevices"].items()) {
    const Field name = device["name"];
    const Field path = device["devicePath"];
    if (not_claims.Has(name.text()) && IsFilled(name)) {
      out.Error(name, fmt::format("the volume {} is not a claim, so it cannot be a block device", Show(name)),
                "list it under volumeMounts, or use a persistentVolumeClaim or ephemeral volume");
    } else if (volumes.CheckReference(name, "volume", "volumes", out)) {
      CheckUnique(name, names, "among this container's mounts and devices, the volume", out);
    }
    if (Require(path, out) && CheckNoDotDot(path, out)) CheckUnique(path, paths, "the path", out);
  }
}

void CheckDevices(const Role& role, Findings& out) {
  const auto has_devices = [](const Container& container) { return container.field["volumeDevices"].size() > 0; };
  if (std::ranges::none_of(role.containers, has_devices)) return;
  const PodVolumes volumes(role);
  NameSet not_claims;
  for (const Field volume : role.spec["volumes"].items()) {
    if (volume["persistentVolumeClaim"] || volume["ephemeral"] || out.Broken(volume)) continue;
    not_claims.Insert(volume["name"].text());
  }
  for (const Container& container : role.containers) {
    if (!has_devices(container)) continue;
    if (role.spec["hostUsers"].boolean() == false) {
      ReportConflict(container.field["volumeDevices"], "hostUsers: false", out);
    }
    CheckContainerDevices(container, volumes.declared, not_claims, out);
  }
}

constexpr Rule kMountRules[] = {
    {{.id = "pod/volume-mounts",
      .why = "A mount has to name one of the pod's volumes and have a path of its own, and its subPath has to stay "
             "inside the volume.",
      .example = R"(containers:
  - {name: main, image: busybox, volumeMounts: [{name: data, mountPath: /data}]}
)",
      .fix = "Declare the volume in the same pod template, or correct the mount."},
     {EachPod<CheckMounts>}},
    {{.id = "pod/volume-devices",
      .why = "A block device has to come from a claim, and cannot share its volume or path with a mount or another "
             "device.",
      .example = R"(containers:
  - {name: main, image: busybox, volumeDevices: [{name: scratch, devicePath: /dev/scratch}]}
volumes: [{name: scratch, emptyDir: {}}]
)",
      .fix = "Use a persistentVolumeClaim or ephemeral volume, once."},
     {EachPod<CheckDevices>}},
};

}  // namespace

RuleTable MountRules() { return kMountRules; }

}  // namespace jobgate::pod
