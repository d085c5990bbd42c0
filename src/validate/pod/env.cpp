#include <algorithm>

#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr size_t kMaxDataKeyLength = 253;
constexpr std::string_view kValueSources[] = {"secretKeyRef", "configMapKeyRef", "fieldRef", "resourceFieldRef"};
constexpr std::string_view kEnvFromSources[] = {"configMapRef", "secretRef"};
constexpr std::string_view kEnvFromOptions[] = {"prefix"};

void CheckVariableName(const Field& field, Findings& out) {
  const std::string_view name = field.text();
  if (std::ranges::all_of(name, [](char c) { return c >= ' ' && c <= '~' && c != '='; })) return;
  // What follows the "=" is a value, and may be a credential.
  if (const size_t equals = name.find('='); equals != std::string_view::npos) {
    out.Error(field, fmt::format("the variable name has \"=\" after {}", Quote(name.substr(0, equals))),
              "keep the name alone here, and put the rest in value");
  } else {
    out.Error(field, fmt::format("the variable name {} is not all printable ASCII", Quote(name)),
              "use letters, digits and \"_\"");
  }
}

void CheckDataKey(const Field& field, Findings& out) {
  if (!Require(field, out)) return;
  const std::string_view key = field.text();
  const bool plain =
      std::ranges::all_of(key, [](char c) { return IsAsciiAlphanumeric(c) || c == '-' || c == '_' || c == '.'; });
  if (plain && key.size() <= kMaxDataKeyLength && key != "." && !key.starts_with("..")) return;
  out.Error(
      field, fmt::format("no ConfigMap or Secret can have the key {}", Quote(key)),
      fmt::format("use up to {} letters, digits, \"-\", \"_\" and \".\", not starting with \"..\"", kMaxDataKeyLength));
}

void CheckValueFrom(const Field& variable, const Field& from, Findings& out) {
  const std::string_view source = ChooseOne(from, kValueSources, {}, out);
  if (!variable["value"].text().empty()) ReportConflict(from, "value", out);
  if (source.empty()) return;
  const Field reference = from[source];
  if (source == "fieldRef") {
    CheckFieldRef(reference, Downward::kEnv, out);
  } else if (source == "resourceFieldRef") {
    CheckResourceFieldRef(reference, Downward::kEnv, out);
  } else {
    CheckName(reference["name"], NameFormat::kDnsSubdomain,
              source == "secretKeyRef" ? "the Secret's name" : "the ConfigMap's name", out);
    CheckDataKey(reference["key"], out);
  }
}

void CheckEnvFrom(const Field& entry, Findings& out) {
  CheckVariableName(entry["prefix"], out);
  const std::string_view source = ChooseOne(entry, kEnvFromSources, kEnvFromOptions, out);
  if (source.empty()) return;
  const Field name = entry[source]["name"];
  // The API server checks this one as the prefix of a name.
  if (IsValidNamePrefix(name.text(), NameFormat::kDnsSubdomain)) return;
  CheckName(name, NameFormat::kDnsSubdomain, source == "secretRef" ? "the Secret's name" : "the ConfigMap's name", out);
}

void CheckEnv(const Role& /*role*/, const Container& container, Findings& out) {
  for (const Field variable : container.field["env"].items()) {
    if (const Field name = variable["name"]; Require(name, out)) CheckVariableName(name, out);
    if (const Field from = variable["valueFrom"]) CheckValueFrom(variable, from, out);
  }
  for (const Field entry : container.field["envFrom"].items()) CheckEnvFrom(entry, out);
}

constexpr Rule kEnvRules[] = {
    {{.id = "pod/env",
      .why = "A variable needs a name, and either a value or one source that the API server knows. Each envFrom entry "
             "names one ConfigMap or Secret.",
      .example = R"(containers:
  - name: main
    image: busybox
    env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIp}}}]
)",
      .fix = "Keep one source, and correct its name, key or field path."},
     {EachContainer<CheckEnv>}},
};

}  // namespace

RuleTable EnvRules() { return kEnvRules; }

}  // namespace jobgate::pod
