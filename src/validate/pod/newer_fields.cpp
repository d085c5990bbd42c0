// Fields that are on by default from Kubernetes 1.35. For earlier versions, pod/feature-gate reports them.
#include <map>

#include "job/pod_sources.h"
#include "validate/pod/feature_gates.h"
#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

void CheckImageVolumeSource(const Field& source, Findings& out) {
  Require(source["reference"], out);
  CheckOneOf(source["pullPolicy"], kPullPolicies, out);
}

void CheckOwnRestartPolicy(const Container& container, Findings& out) {
  constexpr std::string_view kActions[] = {"Restart", "RestartAllContainers"};
  constexpr std::string_view kOperators[] = {"In", "NotIn"};
  constexpr size_t kMostRules = 20;
  constexpr size_t kMostExitCodes = 255;
  const Field rules = container.field["restartPolicyRules"];
  RequireOneOf(container.field["restartPolicy"], kRestartPolicies, out);
  CheckMaxItems(rules, kMostRules, out);
  for (const Field rule : rules.items()) {
    RequireOneOf(rule["action"], kActions, out);
    if (!Require(rule["exitCodes"], out)) continue;
    RequireOneOf(rule["exitCodes"]["operator"], kOperators, out);
    CheckMaxItems(rule["exitCodes"]["values"], kMostExitCodes, out);
  }
}

void CheckHostnameOverride(const Role& role, Findings& out) {
  constexpr size_t kLongest = 64;
  const Field name = role.spec["hostnameOverride"];
  for (const char* other : {"setHostnameAsFQDN", "hostNetwork"}) {
    if (role.spec[other].is_true()) ReportConflict(name, other, out);
  }
  if (CheckName(name, NameFormat::kDnsSubdomain, "the host name", out) && name.text().size() > kLongest) {
    out.Error(name, fmt::format("the host name has {} characters", name.text().size()),
              fmt::format("shorten it to {}", kLongest));
  }
}

using VolumesByName = std::map<std::string_view, Field>;

void CheckFileKeyRef(const Role& role, const VolumesByName& volumes, const Field& from, Findings& out) {
  const Field reference = from["fileKeyRef"];
  for (const auto [key, value] : from.members()) {
    if (key != "fileKeyRef") ReportConflict(reference, key, out);
  }
  Require(reference["key"], out);
  if (Require(reference["path"], out)) CheckNoDotDot(reference["path"], out);
  const Field name = reference["volumeName"];
  if (!Require(name, out) || out.Broken(role.spec["volumes"])) return;
  const auto volume = volumes.find(name.text());
  if (volume == volumes.end()) {
    // A runtime may declare it.
    if (role.added.image_for.empty())
      out.Error(name, fmt::format("the pod has no volume named {}", Show(name)),
                "add an emptyDir of that name to volumes");
  } else if (!volume->second["emptyDir"] && volume->second.size() > 1) {
    out.Error(name, fmt::format("a variable can be read only from an emptyDir, and {} is none", Show(name)),
              "have an init container copy the file to an emptyDir, and name that");
  }
}

void CheckNewerFields(const Workload& job, const Role& role, Findings& out) {
  if (role.spec["hostnameOverride"] && kHostnameOverride.IsOnFor(job)) CheckHostnameOverride(role, out);
  for (const PodSources::Volume& each : SourcesOf(role).VolumesOf("image")) {
    if (kImageVolume.IsOnFor(job)) CheckImageVolumeSource(each.source(), out);
  }
  for (const Container& container : role.containers) {
    const bool has_own_policy = container.field["restartPolicy"] || IsFilled(container.field["restartPolicyRules"]);
    if (has_own_policy && kContainerRestartRules.IsOnFor(job)) CheckOwnRestartPolicy(container, out);
  }
  VolumesByName volumes;
  for (const Field& from : SourcesOf(role).variables) {
    if (!from["fileKeyRef"] || !kEnvFiles.IsOnFor(job)) continue;
    if (volumes.empty()) {
      for (const Field volume : role.spec["volumes"].items()) volumes.emplace(volume["name"].text(), volume);
    }
    CheckFileKeyRef(role, volumes, from, out);
  }
}

void CheckNewerFieldsOfEachPod(const Workload& job, Findings& out) {
  for (const Role& role : job.roles) CheckNewerFields(job, role, out);
}

constexpr Rule kNewerFieldRules[] = {
    {{.id = "pod/newer-fields",
      .why = "From Kubernetes 1.35 the API server checks image volumes, a container's restartPolicy and its rules, "
             "fileKeyRef and hostnameOverride. Earlier versions drop them.",
      .example = R"(# On Kubernetes 1.35.
containers: [{name: main, image: busybox}]
volumes: [{name: weights, image: {pullPolicy: Always}}]
)",
      .fix = "Correct the field as the finding says."},
     {CheckNewerFieldsOfEachPod}},
};

}  // namespace

RuleTable NewerFieldRules() { return kNewerFieldRules; }

}  // namespace jobgate::pod
