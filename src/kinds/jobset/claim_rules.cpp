// The PersistentVolumeClaims that a set makes for itself.

#include "base/keyed_hash.h"
#include "kinds/jobset/jobset.h"
#include "validate/checks.h"
#include "validate/pod/pod_rules.h"

namespace jobgate {
namespace {

struct VolumeUse {
  TextSet<std::string_view> mounted;
  TextMap<std::string_view, Field> declared;
};

VolumeUse FindVolumeUse(const Workload& job) {
  VolumeUse use;
  for (const Role& role : job.roles) {
    for (const Field volume : role.spec["volumes"].items()) use.declared.emplace(volume["name"].text(), volume["name"]);
    for (const Container& container : role.containers) {
      for (const Field mount : container.field["volumeMounts"].items()) use.mounted.insert(mount["name"].text());
    }
  }
  return use;
}

void CheckClaimNameLength(const Workload& job, const Field& name, Findings& out) {
  const JobSetView::Holder holder = ViewOf(job).holder;
  const std::string claim =
      fmt::format("{}-{}", name.text(), holder == JobSetView::Holder::kRuntime ? std::string("x") : job.name);
  if (claim.size() <= kMaxLabelLength) return;
  out.Error(holder == JobSetView::Holder::kTrainJob ? job.name_field : name,
            fmt::format("the claim would be named {}, which has {} characters; JobSet allows {}", Quote(claim),
                        claim.size(), kMaxLabelLength),
            fmt::format("shorten the name by {}",
                        Count(static_cast<int64_t>(claim.size() - kMaxLabelLength), "character")))
      .magnitude = static_cast<double>(claim.size());
}

void CheckClaimUse(const JobSetView& view, const Field& name, const VolumeUse& use, Findings& out) {
  if (const auto volume = use.declared.find(name.text()); volume != use.declared.end()) {
    out.Error(volume->second, fmt::format("JobSet adds the volume {} itself, from volumeClaimPolicies", Show(name)),
              "remove this volume, or rename it");
  } else if (!use.mounted.contains(name.text()) && !out.Broken(view.spec["replicatedJobs"])) {
    // Each TrainJob may patch the mount in.
    const Severity severity = view.holder == JobSetView::Holder::kRuntime ? Severity::kWarning : Severity::kError;
    out.Add(severity, name.origin(), fmt::format("no container mounts the claim {}, which JobSet requires", Show(name)),
            "add a volumeMounts entry of that name, or remove the template");
  }
}

void CheckClaimTemplates(const Workload& job, Findings& out) {
  const JobSetView& view = ViewOf(job);
  if (view.spec["volumeClaimPolicies"].size() == 0) return;
  const VolumeUse use = FindVolumeUse(job);
  TextSet<std::string_view> seen;
  for (const Field policy : view.spec["volumeClaimPolicies"].items()) {
    if (!policy["templates"])
      out.Error(policy["templates"], "the policy has no templates", "add one, or remove the policy");
    for (const Field claim : policy["templates"].items()) {
      const Field metadata = claim["metadata"];
      CheckClaimSpec(claim["spec"], out);
      CheckLabels(metadata["labels"], out);
      CheckAnnotations(metadata["annotations"], out);
      if (const Field namespace_name = metadata["namespace"]; !namespace_name.text().empty()) {
        out.Error(namespace_name, fmt::format("a claim template cannot choose the namespace {}", Show(namespace_name)),
                  "remove it");
      }
      // It becomes the name of a volume, which is stricter than that of a claim.
      const Field name = metadata["name"];
      if (!CheckName(name, NameFormat::kDnsLabel, "the claim template's name", out)) continue;
      if (!seen.insert(name.text()).second) {
        out.Error(name, fmt::format("two claim templates are named {}", Show(name)), "rename one of them");
        continue;
      }
      CheckClaimNameLength(job, name, out);
      CheckClaimUse(view, name, use, out);
    }
  }
}

constexpr Rule kSetClaimRules[] = {
    {{.id = "jobset/volume-claims",
      .why = "JobSet makes a claim named TEMPLATE-SET from each template, and adds its volume to the pods that mount "
             "it. If the claim is refused, the set gets no status.",
      .example = R"(kind: JobSet
spec:
  volumeClaimPolicies:
    - templates:
        - metadata: {name: scratch}
          spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Ti}}}
  replicatedJobs:
    - name: workers
      template:
        spec:
          template: ...)",
      .fix = "Give each template a unique name and a valid spec, mount it, and declare no volume of that name."},
     {CheckClaimTemplates}},
};

}  // namespace

RuleTable JobSetClaimRules() { return kSetClaimRules; }

}  // namespace jobgate
