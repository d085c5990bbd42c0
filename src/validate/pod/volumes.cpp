
#include "job/pod_sources.h"
#include "validate/checks.h"
#include "validate/pod/feature_gates.h"
#include "validate/pod/fields.h"
#include "validate/pod/topics.h"
#include "validate/pod/volume_sources.h"

namespace jobgate::pod {
namespace {

constexpr std::string_view kMediums[] = {"Memory", "HugePages"};

// A volume with no source is an emptyDir.
void CheckVolumeSource(const Field& volume, Findings& out) {
  std::string_view chosen;
  for (const auto [key, value] : volume.members()) {
    const VolumeSource* source = key == "name" ? nullptr : FindVolumeSource(key);
    if (source == nullptr) continue;
    if (!chosen.empty()) {
      ReportConflict(value, chosen, out);
      continue;
    }
    chosen = key;
    for (const std::string_view field : source->required) {
      if (!field.empty()) Require(value[field], out);
    }
    if (source->check != nullptr) source->check(value, out);
  }
}

void CheckPodVolumes(const Workload& job, const Role& role, Findings& out) {
  NameSet names;
  NameSet added;
  for (const std::string& name : role.added.volumes) added.Insert(name);
  for (const Field volume : role.spec["volumes"].items()) {
    if (volume["image"] && !kImageVolume.IsOnFor(job)) continue;  // It is dropped whole.
    CheckVolumeSource(volume, out);
    const Field name = volume["name"];
    if (!CheckName(name, NameFormat::kDnsLabel, "the volume name", out)) continue;
    if (added.Has(name.text())) {
      out.Error(name, fmt::format("the operator adds a volume named {} itself", Show(name)),
                "choose another name, or remove this volume and mount the operator's");
    } else {
      CheckUnique(name, names, "the volume name", out);
    }
  }
}

void CheckVolumes(const Workload& job, Findings& out) {
  for (const Role& role : job.roles) CheckPodVolumes(job, role, out);
}

void WarnOfUnknownMedium(const Role& role, Findings& out) {
  for (const PodSources::Volume& each : SourcesOf(role).VolumesOf("emptyDir")) {
    const Field medium = each.source()["medium"];
    const std::string_view text = medium.text();
    if (text.empty() || Contains(kMediums, text) || text.starts_with("HugePages-")) continue;
    out.Warn(medium, fmt::format("no node knows the medium {}, so the volume cannot be mounted", Quote(text)),
             SuggestOneOf(text, kMediums))
        .edit = RespellValue(text, kMediums);
  }
}

constexpr Rule kVolumeRules[] = {
    {{.id = "pod/volumes",
      .why =
          "A volume needs a name of its own that is a DNS label, and at most one source, with that source's required "
          "fields, valid file modes, and paths that stay inside it.",
      .example = R"(containers: [{name: main, image: busybox}]
volumes: [{name: scripts, configMap: {name: scripts, defaultMode: 755}}]
)",
      .fix = "Correct the field. File modes are octal, so write 0755."},
     {CheckVolumes}},
    {{.id = "pod/empty-dir-medium",
      .severity = Severity::kWarning,
      .why =
          "The API server takes any medium for an emptyDir. With an unknown one, the pod waits in ContainerCreating.",
      .example = R"(containers: [{name: main, image: busybox}]
volumes: [{name: shm, emptyDir: {medium: memory}}]
)",
      .fix = "Write Memory or HugePages, or leave medium out for the node's disk."},
     {EachPod<WarnOfUnknownMedium>}},
};

}  // namespace

RuleTable VolumeRules() { return kVolumeRules; }

}  // namespace jobgate::pod
