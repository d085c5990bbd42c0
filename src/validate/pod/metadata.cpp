
#include "base/numbers.h"
#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr std::string_view kDeletionCost = "controller.kubernetes.io/pod-deletion-cost";
constexpr std::string_view kMirrorPod = "kubernetes.io/config.mirror";
constexpr std::string_view kPodSeccomp = "seccomp.security.alpha.kubernetes.io/pod";
constexpr std::string_view kContainerSeccomp = "container.seccomp.security.alpha.kubernetes.io/";
constexpr std::string_view kContainerAppArmor = "container.apparmor.security.beta.kubernetes.io/";
constexpr std::string_view kLocalProfile = "localhost/";

void CheckDeletionCost(const Field& value, Findings& out) {
  const std::string_view text = value.text();
  const bool padded = text.size() > 1 && text.front() == '0';
  if (ParseWholly<int32_t>(text) && !padded) return;
  out.Error(value, fmt::format("the deletion cost {} is not a 32-bit whole number", Show(value)),
            "write one such as \"100\", with no leading zero or plus sign");
}

bool IsProfileAnnotation(std::string_view text) {
  return text == "runtime/default" || text == "unconfined" || text.starts_with(kLocalProfile);
}

void ReportProfileAnnotation(const Field& annotation, Findings& out) {
  out.Error(annotation, fmt::format("{} is not a profile", Show(annotation)),
            "use runtime/default, unconfined or localhost/NAME");
}

// `profile` is the securityContext field that has taken the annotation's place.
void CheckProfileAgrees(const Field& annotation, std::string_view text, const Field& profile, Findings& out) {
  const std::string_view type = profile["type"].text();
  const bool differs =
      (type == "Unconfined" && text != "unconfined") || (type == "RuntimeDefault" && text != "runtime/default") ||
      (type == "Localhost" && text != fmt::format("{}{}", kLocalProfile, profile["localhostProfile"].text()));
  if (!differs) return;
  out.Error(annotation, fmt::format("the profile {} differs from the one in {}", Show(annotation), FieldName(profile)),
            "remove the annotation");
}

void CheckSeccompAnnotation(const Field& annotation, const Field& profile, Findings& out) {
  const std::string_view text = annotation.text() == "docker/default" ? "runtime/default" : annotation.text();
  if (!IsProfileAnnotation(text) || text.starts_with("localhost//")) {
    ReportProfileAnnotation(annotation, out);
  } else if (CheckNoDotDot(annotation, out)) {
    CheckProfileAgrees(annotation, text, profile, out);
  }
}

void CheckAppArmorAnnotation(const Role& role, const Field& annotation, const Field& container, Findings& out) {
  const std::string_view text = annotation.text();
  if (!text.empty() && !IsProfileAnnotation(text)) {
    ReportProfileAnnotation(annotation, out);
    return;
  }
  // The API server copies an annotation to a container with no profile of its own, unless the annotation is empty.
  const Field own = container["securityContext"]["appArmorProfile"];
  if (role.spec["os"]["name"].text() == "windows" || (!own && !text.empty())) return;
  CheckProfileAgrees(annotation, text, own ? own : role.spec["securityContext"]["appArmorProfile"], out);
}

void CheckContainerAnnotations(const Role& role, const Field& annotations, Findings& out) {
  std::map<std::string_view, Field> containers;
  for (const Container& container : role.containers) containers.emplace(container.name, container.field);
  for (const std::string& name : role.added.init_containers) containers.emplace(name, Field());

  for (const auto [key, value] : annotations.members()) {
    const bool seccomp = key.starts_with(kContainerSeccomp);
    if (!seccomp && !key.starts_with(kContainerAppArmor)) continue;
    const std::string_view name = key.substr(key.find('/') + 1);
    const auto found = containers.find(name);
    const Field container = found == containers.end() ? Field() : found->second;
    if (seccomp) {
      CheckSeccompAnnotation(value, container["securityContext"]["seccompProfile"], out);
    } else if (found != containers.end()) {
      CheckAppArmorAnnotation(role, value, container, out);
    } else if (!containers.contains("") && role.spec["containers"].size() > 0) {
      out.Error(value, fmt::format("the pod has no container named {}", Quote(name)),
                "end the key with a container's name, or remove the annotation");
    }
  }
}

void CheckPodLabels(const Role& role, Findings& out) { CheckLabels(role.pod["metadata"]["labels"], out); }

void CheckPodAnnotations(const Role& role, Findings& out) {
  const Field annotations = role.pod["metadata"]["annotations"];
  if (!annotations) return;
  CheckAnnotations(annotations, out);
  bool about_containers = false;
  for (const auto [key, value] : annotations.members()) {
    if (key == kMirrorPod && !IsFilled(role.spec["nodeName"])) {
      out.Error(value, "this annotation marks a pod that a kubelet has started itself", "remove it");
    }
    if (key == kDeletionCost) CheckDeletionCost(value, out);
    if (key == kPodSeccomp) CheckSeccompAnnotation(value, role.spec["securityContext"]["seccompProfile"], out);
    about_containers = about_containers || key.starts_with("container.");
  }
  if (about_containers) CheckContainerAnnotations(role, annotations, out);
}

constexpr Rule kMetadataRules[] = {
    {{.id = "pod/labels",
      .why = "A pod template's labels are copied to its pods, and the API server refuses a pod with a malformed one.",
      .example = R"(metadata:
  labels: {owner: ada@example.com}
spec:
  containers: [{name: main, image: busybox}]
)",
      .fix = "Keep a value to 63 letters, digits, '-', '_' and '.'; put free text in an annotation."},
     {EachPod<CheckPodLabels>}},
    {{.id = "pod/annotations",
      .why =
          "The API server refuses a pod with a malformed annotation key, or with a wrong value in an annotation that "
          "it reads itself: the deletion cost, and seccomp and AppArmor profiles.",
      .example = R"(metadata:
  annotations: {"run notes": first try}
spec:
  containers: [{name: main, image: busybox}]
)",
      .fix = "Write keys as [example.com/]name, and set profiles in securityContext."},
     {EachPod<CheckPodAnnotations>}},
};

}  // namespace

RuleTable MetadataRules() { return kMetadataRules; }

}  // namespace jobgate::pod
