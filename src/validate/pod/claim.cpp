#include "kube/quantity.h"
#include "validate/pod/fields.h"
#include "validate/pod/pod_rules.h"

namespace jobgate {
namespace {

constexpr std::string_view kAccessModes[] = {"ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"};
constexpr std::string_view kVolumeModes[] = {"Filesystem", "Block"};

void CheckAccessModes(const Field& modes, Findings& out) {
  if (modes.size() == 0) {
    out.Error(modes, "the claim has no access mode", "set accessModes, such as [ReadWriteOnce]");
    return;
  }
  bool one_pod = false;
  bool wider = false;
  for (const Field mode : modes.items()) {
    if (!RequireOneOf(mode, kAccessModes, out)) continue;
    one_pod = one_pod || mode.text() == "ReadWriteOncePod";
    wider = wider || mode.text() != "ReadWriteOncePod";
  }
  if (one_pod && wider) {
    out.Error(modes, "ReadWriteOncePod is listed with other access modes", "keep it alone, or remove it");
  }
}

void CheckStorageRequest(const Field& storage, Findings& out) {
  if (!storage) {
    out.Error(storage, "the claim asks for no storage", "set resources.requests.storage, such as 10Gi");
  } else if (const auto size = Quantity::Read(storage); size && *size <= Quantity()) {
    out.Error(storage, fmt::format("the claim asks for {} of storage", Show(storage)), "write a size such as 10Gi");
  }
}

bool CheckDataSource(const Field& source, Findings& out) {
  if (!source) return true;
  const Field kind = source["kind"];
  const Field group = source["apiGroup"];
  const bool named = pod::Require(source["name"], out);
  const bool grouped = pod::CheckNameIfFilled(group, NameFormat::kDnsSubdomain, "the API group", out);
  pod::CheckNameIfFilled(source["namespace"], NameFormat::kDnsLabel, "the namespace", out);
  if (!pod::Require(kind, out)) return false;
  if (!pod::IsFilled(group) && kind.text() != "PersistentVolumeClaim") {
    out.Error(kind, fmt::format("with no apiGroup, the kind cannot be {}", Show(kind)),
              "use PersistentVolumeClaim, or set apiGroup");
    return false;
  }
  return named && grouped;
}

void CheckDataSourcesAgree(const Field& source, const Field& reference, Findings& out) {
  if (!source || !reference || out.Broken(source) || out.Broken(reference)) return;
  if (pod::IsFilled(reference["namespace"])) {
    pod::ReportConflict(source, "dataSourceRef.namespace", out);
    return;
  }
  for (const char* key : {"apiGroup", "kind", "name"}) {
    if (source[key].text() == reference[key].text()) continue;
    out.Error(source[key],
              fmt::format("{} is {}, but in dataSourceRef it is {}", key, Show(source[key]), Show(reference[key])),
              "remove dataSource, or make the two the same");
    return;
  }
}

}  // namespace

void CheckClaimSpec(const Field& spec, Findings& out) {
  if (!spec) {
    out.Error(spec, "the claim has no spec", "add one with accessModes and resources.requests.storage");
    return;
  }
  CheckAccessModes(spec["accessModes"], out);
  CheckStorageRequest(spec["resources"]["requests"]["storage"], out);
  CheckLabelSelector(spec["selector"], out);
  CheckOneOfIfWritten(spec["volumeMode"], kVolumeModes, out);
  pod::CheckNameIfFilled(spec["storageClassName"], NameFormat::kDnsSubdomain, "the storage class", out);
  pod::CheckNameIfFilled(spec["volumeAttributesClassName"], NameFormat::kDnsSubdomain, "the attributes class", out);
  const bool source_valid = CheckDataSource(spec["dataSource"], out);
  if (CheckDataSource(spec["dataSourceRef"], out) && source_valid)
    CheckDataSourcesAgree(spec["dataSource"], spec["dataSourceRef"], out);
}

}  // namespace jobgate
