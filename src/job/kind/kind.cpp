#include "job/kind/kind.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "base/failure.h"
#include "job/findings.h"
#include "validate/launch/launch_rules.h"
#include "validate/pod/pod_rules.h"

namespace jobgate {

const Schema* Kind::schema() const {
  if (schema_ == nullptr && !info_.schema_file.empty()) schema_ = &Schema::BuiltIn(info_.schema_file, info_.schema);
  return schema_;
}

void Kind::WritePlatformDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits) const {
  WriteJobDefaults(job, defaults, edits);
  for (const Role& role : job.roles) WritePodDefaults(job, role, defaults, edits);
}

std::optional<std::string> Kind::Scale(const Workload& /*job*/, int64_t /*replicas*/, Edits& /*edits*/) const {
  return fmt::format("a {} cannot be scaled", info_.kind);
}

RuleList WithPodRules(std::initializer_list<RuleTable> own) {
  RuleList rules = JoinRuleTables(own);
  for (const Rule* rule : PodRules()) rules.push_back(rule);
  for (const Rule* rule : LaunchRules()) rules.push_back(rule);
  return rules;
}

namespace {

void CheckRolesHavePods(const Workload& job, Findings& out) {
  for (const Role& role : job.roles) {
    if (role.spec || role.pod.nowhere() || out.Broken(role.spec)) continue;
    out.Error(role.spec, "the pod template has no spec", "add one, with a list of containers");
  }
}

constexpr Rule kRequiredPodRules[] = {
    {{.id = "object/no-pod",
      .why = "A pod template with no spec makes no pod. The API server or the operator refuses it.",
      .example = "{apiVersion: batch/v1, kind: Job, spec: {template: {}}}",
      .fix = "Give the template a spec with containers."},
     {CheckRolesHavePods}},
};

}  // namespace

RuleTable RequiredPodRules() { return kRequiredPodRules; }

std::optional<int64_t> ReadCount(const Field& field) {
  const auto count = field.integer();
  if (!count) return std::nullopt;
  return std::clamp<int64_t>(*count, std::numeric_limits<int32_t>::min(), std::numeric_limits<int32_t>::max());
}

Document ReadJsonAnnotation(const Field& object, std::string_view key) {
  const std::string_view text = object["metadata"]["annotations"][key].text();
  try {
    return text.empty() ? NullDocument() : ParseDocument(text);
  } catch (const Failure&) {
    return NullDocument();
  }
}

bool HasTooManyRoles(const Field& object) {
  // A runtime keeps its jobs one level down.
  for (const Field& spec : {object["spec"], object["spec"]["template"]["spec"]}) {
    for (const auto [key, value] : spec.members()) {
      if (value.size() > kMaxRoles) return true;
    }
  }
  return false;
}

}  // namespace jobgate
