#include <algorithm>

#include "base/text.h"
#include "job/pod_sources.h"
#include "kube/store/cluster_types.h"
#include "validate/cluster/checks.h"

namespace jobgate::fit {
namespace {

constexpr std::string_view kNoPod = "no pod can be created";

void CheckStatedPriority(const Pod& pod, const Field& priority_class, Findings& out) {
  const std::string source =
      priority_class ? "the PriorityClass " + Quote(NameOf(priority_class)) : "a pod with no PriorityClass";
  const Field priority = pod.role->spec["priority"];
  const int64_t value = priority_class["value"].integer().value_or(0);
  if (priority.integer().value_or(value) != value) {
    out.Add(pod.needed, priority, fmt::format("priority is {}, and {} has {}", Show(priority), source, value),
            "remove priority, and name a PriorityClass");
  }
  const Field policy = pod.role->spec["preemptionPolicy"];
  const Field of_class = priority_class["preemptionPolicy"];
  const std::string_view expected = of_class ? of_class.text() : "PreemptLowerPriority";
  if (policy && policy.text() != expected) {
    out.Add(pod.needed, policy, fmt::format("preemptionPolicy is {}, and {} has {}", Show(policy), source, expected),
            "remove preemptionPolicy, and name a PriorityClass that has it");
  }
}

// Where a pod names Secrets, or ConfigMaps.
struct ConfigFields {
  std::string_view kind;
  std::string_view resource;
  std::string_view volume;
  std::string_view volume_name;
  std::string_view key_reference;
  std::string_view reference;
};

void CheckConfig(PlannedJob& at, const ConfigFields& fields, Findings& out) {
  constexpr int kMostLookups = 100;
  int lookups = 0;
  const auto check = [&](const Field& source, std::string_view key) {
    if (!source) return;
    const std::string_view name = source[key].text();
    // Operators make some of their own, named after the job.
    if (name.empty() || source["optional"].is_true() || name.starts_with(at.job.name + "-") ||
        name == "kube-root-ca.crt")
      return;
    if (++lookups <= kMostLookups && at.cluster.Local(fields.resource, name).absent) {
      at.cluster.ReportMissing(source[key], fields.kind, fields.resource, true, "the pods cannot start", out);
    }
  };
  for (const Pod& pod : at.pods) {
    const PodSources& sources = SourcesOf(*pod.role);
    for (const PodSources::Volume& each : sources.VolumesOf(fields.volume)) check(each.source(), fields.volume_name);
    for (const PodSources::Volume& each : sources.VolumesOf("projected")) {
      for (const Field source : each.source()["sources"].items()) check(source[fields.volume], "name");
    }
    for (const Field& from : sources.variables) check(from[fields.key_reference], "name");
    for (const Container& container : pod.role->containers) {
      for (const Field source : container.field["envFrom"].items()) check(source[fields.reference], "name");
    }
  }
}

}  // namespace

Field DefaultPriorityClass(NamespaceView& cluster) {
  Field lowest;
  for (const Field& candidate : cluster.AllClusterWide(kPriorityClasses)) {
    if (!candidate["globalDefault"].is_true()) continue;
    if (!lowest || candidate["value"].integer() < lowest["value"].integer()) lowest = candidate;
  }
  return lowest;
}

void CheckPriorityClasses(PlannedJob& at, Findings& out) {
  for (const Pod& pod : at.pods) {
    const std::string_view name = pod.priority_class.text();
    if (!name.empty()) {
      const Found found = at.cluster.ClusterWide(kPriorityClasses, name);
      if (found.object) CheckStatedPriority(pod, found.object, out);
      if (found.absent && !Contains({"system-cluster-critical", "system-node-critical"}, name)) {
        at.cluster.ReportMissing(pod.priority_class, "PriorityClass", kPriorityClasses, false, kNoPod, out);
      }
    } else if ((pod.role->spec["priority"] || pod.role->spec["preemptionPolicy"]) &&
               at.cluster.context().List(kPriorityClasses, {}).complete) {
      CheckStatedPriority(pod, DefaultPriorityClass(at.cluster), out);
    }
  }
}

void CheckRuntimeClasses(PlannedJob& at, Findings& out) {
  for (const Pod& pod : at.pods) {
    const Field spec = pod.role->spec;
    const Field& runtime = pod.runtime_class.object;
    if (pod.runtime_class.absent)
      at.cluster.ReportMissing(spec["runtimeClassName"], "RuntimeClass", kRuntimeClasses, false, kNoPod, out);
    if (!runtime) continue;
    for (const auto [key, value] : runtime["scheduling"]["nodeSelector"].members()) {
      const Field own = spec["nodeSelector"][key];
      if (!own || own.text() == value.text()) continue;
      out.Add(pod.needed, own,
              fmt::format("the selector wants {}, and the RuntimeClass {} wants {}", Show(own), Quote(NameOf(runtime)),
                          Show(value)),
              "remove this selector, or use another RuntimeClass");
    }
    const ResourceList stated(spec["overhead"]);
    if (!stated.empty() && !std::ranges::equal(stated, pod.overhead)) {
      out.Add(pod.needed, spec["overhead"],
              fmt::format("overhead differs from that of the RuntimeClass {}", Quote(NameOf(runtime))),
              "remove overhead");
    }
  }
}

void CheckServiceAccounts(PlannedJob& at, Findings& out) {
  for (const Pod& pod : at.pods) {
    const Field spec = pod.role->spec;
    const Field name = spec[spec["serviceAccountName"].text().empty() ? "serviceAccount" : "serviceAccountName"];
    // Kubernetes makes "default" by itself.
    if (Contains({"", "default"}, name.text()) || pod.role == at.plan.makes_account_for) continue;
    if (at.cluster.Local(kServiceAccounts, name.text()).absent) {
      at.cluster.ReportMissing(name, "ServiceAccount", kServiceAccounts, true, kNoPod, out);
    }
  }
}

void CheckSecrets(PlannedJob& at, Findings& out) {
  CheckConfig(at, {"Secret", kSecrets, "secret", "secretName", "secretKeyRef", "secretRef"}, out);
}

void CheckConfigMaps(PlannedJob& at, Findings& out) {
  CheckConfig(at, {"ConfigMap", kConfigMaps, "configMap", "name", "configMapKeyRef", "configMapRef"}, out);
}

}  // namespace jobgate::fit
