#include "base/numbers.h"
#include "validate/pod/feature_gates.h"
#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr std::string_view kTolerationOperators[] = {"Equal", "Exists"};
constexpr std::string_view kTaintEffects[] = {"NoSchedule", "PreferNoSchedule", "NoExecute"};

void CheckNodeSelection(const Role& role, Findings& out) {
  CheckLabels(role.spec["nodeSelector"], out);
  const Field node_name = role.spec["nodeName"];
  CheckNameIfFilled(node_name, NameFormat::kDnsSubdomain, "the node name", out);

  const Field gates = role.spec["schedulingGates"];
  if (gates.size() == 0) return;
  if (IsFilled(node_name)) ReportConflict(node_name, "schedulingGates", out);
  NameSet names;
  for (const Field gate : gates.items()) {
    const Field name = gate["name"];
    if (CheckName(name, NameFormat::kQualifiedName, "the gate name", out))
      CheckUnique(name, names, "the gate name", out);
  }
}

void CheckTolerationMatch(const Workload& job, const Field& toleration, Findings& out) {
  const Field key = toleration["key"];
  const Field op = toleration["operator"];
  const Field value = toleration["value"];
  CheckNameIfFilled(key, NameFormat::kQualifiedName, "the taint key", out);
  // pod/feature-gate says that these need a gate.
  if (Contains({"Gt", "Lt"}, op.text()) && kComparisonTolerations.ExistsFor(job)) {
    const std::optional<int64_t> number = ParseWholly<int64_t>(value.text());
    if (Require(key, out) && (!number || std::to_string(*number) != value.text())) {
      out.Error(value, fmt::format("{} compares with a whole number, not {}", op.text(), Show(value)),
                R"(write one in quotes, such as "80")");
    }
    return;
  }
  if (!CheckOneOf(op, kTolerationOperators, out) || (op && !op.is_string())) return;
  if (op.text() == "Exists") {
    if (IsFilled(value)) ReportConflict(value, "operator: Exists", out);
  } else if (IsFilled(key)) {
    CheckNameIfFilled(value, NameFormat::kLabelValue, "the taint value", out);
  } else {
    out.Error(key, "the toleration has no key", "set key, or use operator: Exists to tolerate every taint");
  }
}

void CheckPodTolerations(const Workload& job, const Role& role, Findings& out) {
  for (const Field toleration : role.spec["tolerations"].items()) {
    CheckTolerationMatch(job, toleration, out);
    const Field effect = toleration["effect"];
    if (CheckOneOf(effect, kTaintEffects, out) && toleration["tolerationSeconds"].integer() &&
        effect.text() != "NoExecute") {
      out.Error(effect, fmt::format("tolerationSeconds needs the effect NoExecute, and this has {}", Show(effect)),
                "use NoExecute, or remove tolerationSeconds");
    }
  }
}

void CheckTolerations(const Workload& job, Findings& out) {
  for (const Role& role : job.roles) CheckPodTolerations(job, role, out);
}

constexpr Rule kSchedulingRules[] = {
    {{.id = "pod/node-selection",
      .why = "A node selector holds valid labels, nodeName is a node's name, and a pod with scheduling gates cannot be "
             "bound to a node yet.",
      .example = R"(nodeSelector: {nvidia.com/gpu.product: NVIDIA A100}
containers: [{name: main, image: busybox}]
)",
      .fix = "Copy the label from `kubectl get nodes --show-labels`."},
     {EachPod<CheckNodeSelection>}},
    {{.id = "pod/tolerations",
      .why = "A toleration matches by Equal, with a key, or by Exists, with no value. Only NoExecute can have a time "
             "limit.",
      .example = R"(tolerations: [{key: nvidia.com/gpu, operator: Exists, value: present}]
containers: [{name: main, image: busybox}]
)",
      .fix = "Use Equal with a key and value, or Exists with no value."},
     {CheckTolerations}},
};

}  // namespace

RuleTable SchedulingRules() { return kSchedulingRules; }

}  // namespace jobgate::pod
