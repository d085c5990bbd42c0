
#include "base/keyed_hash.h"
#include "base/text.h"
#include "kinds/volcano/job.h"
#include "kinds/volcano/volcano.h"
#include "validate/checks.h"
#include "validate/pod/pod_rules.h"

namespace jobgate::volcano {
namespace {

void CheckVolumes(const Workload& workload, Findings& out) {
  TextSet<std::string_view> paths;
  TextSet<std::string_view> claims;
  for (const Field volume : JobOf(workload).spec["volumes"].items()) {
    if (const Field path = volume["mountPath"]; path.is_string() && !paths.insert(path.text()).second) {
      out.Error(path, fmt::format("an earlier volume is mounted at {} too", Show(path)), "give each its own mountPath");
    }
    const Field claim = volume["volumeClaimName"];
    if (!claim.text().empty()) {
      if (!CheckName(claim, NameFormat::kDnsSubdomain, "the claim name", out)) continue;
      if (claims.insert(claim.text()).second) continue;
      out.Warn(claim, fmt::format("Volcano mounts the claim {} at its first path only", Show(claim)),
               "to mount it twice, use volumes and volumeMounts in the template");
    } else if (volume["volumeClaim"]) {
      CheckClaimSpec(volume["volumeClaim"], out);
    } else if (!out.Broken(volume)) {
      out.Error(volume, "the volume has no claim",
                "add volumeClaimName for a claim that exists, or volumeClaim to have one created");
    }
  }
}

void CheckOneClaim(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  if (job.stored) return;
  for (const Field volume : job.spec["volumes"].items()) {
    const Field claim = volume["volumeClaimName"];
    if (claim.text().empty() || !volume["volumeClaim"]) continue;
    out.Error(claim, fmt::format("the volume both names the claim {} and describes a new one", Show(claim)),
              "remove volumeClaim to use that claim, or volumeClaimName to have one created");
  }
}

void ReportTakenPath(const Field& path, const Mount& mount, Findings& out) {
  out.Error(path,
            fmt::format(
                "{} is mounted at {} too, and a pod with two mounts at one path is refused",
                mount.plugin.empty() ? "an item of spec.volumes" : fmt::format("the {} plugin's volume", mount.plugin),
                Quote(mount.path)),
            mount.plugin == "ssh" ? "use another path, or move the keys with the plugin's --ssh-key-file-path"
                                  : "use another path");
}

using MountsByPath = TextMap<std::string_view, const Mount*>;

void CheckOwnMounts(const Role& role, const MountsByPath& taken, Findings& out) {
  for (const Container& container : role.containers) {
    for (const Field own : container.field["volumeMounts"].items()) {
      const auto found = taken.find(own["mountPath"].text());
      if (found == taken.end() || (container.init && found->second->plugin.empty())) continue;
      ReportTakenPath(own["mountPath"], *found->second, out);
    }
  }
}

void CheckOwnVolumeNames(const Workload& workload, const Role& role, Findings& out) {
  if (role.spec["volumes"].size() == 0) return;
  for (const std::string_view plugin : {"svc", "ssh"}) {
    if (JobOf(workload).FindPlugin(plugin) == nullptr) continue;
    const Field volume = role.spec["volumes"].find("name", fmt::format("{}-{}", workload.name, plugin));
    if (!volume) continue;
    out.Error(volume["name"], fmt::format("the {} plugin adds a volume named {} too", plugin, Show(volume["name"])),
              "rename this volume and its mounts");
  }
}

void CheckAddedMounts(const Workload& workload, Findings& out) {
  const Job& job = JobOf(workload);
  MountsByPath taken;
  for (const Mount& mount : job.mounts) taken.emplace(mount.path, &mount);
  if (const Plugin* ssh = job.FindPlugin("ssh")) {
    const PluginFlag& keys = ssh->Flag("ssh-key-file-path");
    if (keys.value.empty()) {
      out.Error(keys.argument, "the ssh plugin cannot mount its keys at an empty path",
                "give a folder, as in /root/.ssh");
    } else if (const Mount* first = taken.at(keys.value); first->plugin != "ssh") {
      ReportTakenPath(keys.argument, *first, out);
    }
  }
  if (taken.empty()) return;
  for (const Field volume : job.spec["volumes"].items()) {
    const auto found = taken.find(volume["mountPath"].text());
    if (found != taken.end() && !found->second->plugin.empty())
      ReportTakenPath(volume["mountPath"], *found->second, out);
  }
  for (const Role& role : workload.roles) {
    CheckOwnMounts(role, taken, out);
    CheckOwnVolumeNames(workload, role, out);
  }
}

constexpr Rule kVolumeRules[] = {
    {{.id = "volcano/volume",
      .why = "Each item of spec.volumes needs its own path and a claim. Volcano does not check a volumeClaim, and if "
             "the API server refuses it the job gets no pods.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  volumes:
    - {mountPath: /data, volumeClaim: {accessModes: [ReadWriteMany]}}
  tasks:
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Give volumeClaimName, or a volumeClaim with accessModes and resources.requests.storage."},
     {CheckVolumes}},
    {{.id = "volcano/volume-claim-twice",
      .why = "Volcano refuses a new job whose volume has both volumeClaim and volumeClaimName. It fills in the name "
             "itself, so a copy of a stored job has both.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  volumes:
    - mountPath: /data
      volumeClaimName: corpus
      volumeClaim: {accessModes: [ReadWriteMany], resources: {requests: {storage: 20Gi}}}
  tasks:
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Keep one of the two."},
     {.on_create = CheckOneClaim}},
    {{.id = "volcano/mount-path",
      .why =
          "Volcano adds mounts after it has checked the template: /etc/volcano for svc, /root/.ssh for ssh, and each "
          "of spec.volumes. A pod that repeats a mount path or a volume name is refused.",
      .example = R"(apiVersion: batch.volcano.sh/v1alpha1
kind: Job
spec:
  plugins: {ssh: []}
  volumes:
    - {mountPath: /root/.ssh, volumeClaimName: keys}
  tasks:
    - {name: worker, replicas: 2, template: ...})",
      .fix = "Mount yours elsewhere, or move the ssh plugin's keys with --ssh-key-file-path."},
     {CheckAddedMounts}},
};

}  // namespace

RuleTable VolumeRules() { return kVolumeRules; }

}  // namespace jobgate::volcano
