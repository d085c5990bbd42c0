#include "validate/pod/volume_sources.h"

#include <re2/re2.h>

#include "kube/quantity.h"
#include "validate/pod/fields.h"
#include "validate/pod/pod_rules.h"

namespace jobgate::pod {
namespace {

constexpr int64_t kMaxDiskUnit = 255;
constexpr std::string_view kHostPathTypes[] = {"Directory", "DirectoryOrCreate", "File",       "FileOrCreate",
                                               "Socket",    "CharDevice",        "BlockDevice"};
constexpr std::string_view kObjectOnlyMetadata[] = {"name",
                                                    "generateName",
                                                    "namespace",
                                                    "finalizers",
                                                    "ownerReferences",
                                                    "uid",
                                                    "resourceVersion",
                                                    "generation",
                                                    "selfLink",
                                                    "managedFields",
                                                    "creationTimestamp",
                                                    "deletionTimestamp",
                                                    "deletionGracePeriodSeconds"};
constexpr std::string_view kAzureCachingModes[] = {"None", "ReadOnly", "ReadWrite"};
constexpr std::string_view kAzureDiskKinds[] = {"Shared", "Dedicated", "Managed"};

void CheckEmptyDir(const Field& source, Findings& out) {
  const Field limit = source["sizeLimit"];
  if (const auto size = Quantity::Read(limit); size && *size < Quantity()) {
    out.Error(limit, fmt::format("sizeLimit is negative: {}", Show(limit)), "use a size such as 1Gi, or remove it");
  }
}

void CheckHostPath(const Field& source, Findings& out) {
  CheckNoDotDot(source["path"], out);
  CheckOneOf(source["type"], kHostPathTypes, out);
}

void CheckPrefix(const Field& field, std::string_view prefix, Findings& out) {
  if (field.text().empty() || field.text().starts_with(prefix)) return;
  out.Error(field, fmt::format("{} {} does not start with \"{}\"", FieldName(field), Show(field), prefix),
            fmt::format("write it in full, from \"{}\"", prefix));
}

void CheckNfs(const Field& source, Findings& out) { CheckPrefix(source["path"], "/", out); }

void CheckCsi(const Field& source, Findings& out) {
  const Field driver = source["driver"];
  if (driver.text().size() > kMaxLabelLength) {
    out.Error(driver, fmt::format("the driver name {} is longer than {} characters", Show(driver), kMaxLabelLength),
              "use a name that `kubectl get csidrivers` lists");
  } else if (!IsValidName(Lower(driver.text()), NameFormat::kDnsSubdomain)) {
    CheckNameIfFilled(driver, NameFormat::kDnsSubdomain, "the driver name", out);
  }
  if (const Field secret = source["nodePublishSecretRef"]) {
    CheckName(secret["name"], NameFormat::kDnsSubdomain, "the Secret's name", out);
  }
}

void CheckEphemeral(const Field& source, Findings& out) {
  const Field claim = source["volumeClaimTemplate"];
  if (!claim) return;
  for (const auto [key, value] : claim["metadata"].members()) {
    if (key == "labels") {
      CheckLabels(value, out);
    } else if (key == "annotations") {
      CheckAnnotations(value, out);
    } else if (Contains(kObjectOnlyMetadata, key) && IsFilled(value) && value.integer() != 0) {
      out.Error(value, fmt::format("a claim template cannot set {}", key), "keep only labels and annotations");
    }
  }
  CheckClaimSpec(claim["spec"], out);
}

void CheckPartition(const Field& source, Findings& out) { CheckBetween(source["partition"], 0, kMaxDiskUnit, out); }

void CheckGitRepo(const Field& source, Findings& out) { CheckRelativePath(source["directory"], out); }

void CheckSecretRef(const Field& source, Findings& out) {
  if (const Field secret = source["secretRef"]) Require(secret["name"], out);
}

void CheckIscsiName(const Field& name, Findings& out) {
  static const RE2 kName(
      R"((?s)iqn(.*iqn)?\.\d{4}-\d\d\.[-.[:alnum:]]+:[^\s$&*,;|]+|eui.[[:alnum:]]{16}|naa.[[:alnum:]]{32})");
  if (!name.is_string() || RE2::FullMatch(name.text(), kName)) return;
  out.Error(name, fmt::format("{} is not an iSCSI name", Show(name)), "write it as iqn.2026-01.com.example:disk");
}

void CheckIscsi(const Field& source, Findings& out) {
  CheckIscsiName(source["iqn"], out);
  CheckIscsiName(source["initiatorName"], out);
  CheckBetween(source["lun"], 0, kMaxDiskUnit, out);
  if (source["chapAuthDiscovery"].is_true() || source["chapAuthSession"].is_true()) Require(source["secretRef"], out);
}

// Returns whether `first` is the one that is filled.
bool RequireEither(const Field& source, std::string_view first, std::string_view second, Findings& out) {
  const bool has_first = IsFilled(source[first]);
  const bool has_second = IsFilled(source[second]);
  if (has_first && has_second) ReportConflict(source[second], first, out);
  if (!has_first && !has_second) {
    out.Error(source[first], fmt::format("neither {} nor {} is set", first, second), "set one of them");
  }
  return has_first && !has_second;
}

void CheckFibreChannel(const Field& source, Findings& out) {
  if (RequireEither(source, "targetWWNs", "wwids", out)) RequireBetween(source["lun"], 0, kMaxDiskUnit, out);
}

void CheckFlocker(const Field& source, Findings& out) {
  const Field name = source["datasetName"];
  if (RequireEither(source, "datasetName", "datasetUUID", out) && name.text().find('/') != std::string_view::npos) {
    out.Error(name, fmt::format("the dataset name {} has a \"/\"", Show(name)), "remove the \"/\"");
  }
}

void CheckFlexVolume(const Field& source, Findings& out) {
  for (const auto [key, value] : source["options"].members()) {
    const std::string domain = "." + Lower(key.substr(0, key.find('/')));
    if (!domain.ends_with(".kubernetes.io") && !domain.ends_with(".k8s.io")) continue;
    out.Error(value, fmt::format("the option {} is in a domain that Kubernetes keeps for itself", Quote(key)),
              "use a key outside kubernetes.io and k8s.io");
  }
}

void CheckAzureDisk(const Field& source, Findings& out) {
  CheckOneOfIfWritten(source["cachingMode"], kAzureCachingModes, out);
  if (!CheckOneOfIfWritten(source["kind"], kAzureDiskKinds, out)) return;
  CheckPrefix(source["diskURI"], source["kind"].text() == "Managed" ? "/subscriptions/" : "https://", out);
}

void CheckQuobyte(const Field& source, Findings& out) {
  static const RE2 kAddresses(R"((\[[^\[\],]*\]|[^\[\]:,]*):[^\[\]:,]*(,(\[[^\[\],]*\]|[^\[\]:,]*):[^\[\]:,]*)*)");
  const Field registry = source["registry"];
  if (!IsFilled(registry) || RE2::FullMatch(registry.text(), kAddresses)) return;
  out.Error(registry, fmt::format("the registry {} is not a list of addresses", Show(registry)),
            "write host:port,host:port");
}

void CheckStorageOs(const Field& source, Findings& out) {
  CheckNameIfFilled(source["volumeName"], NameFormat::kDnsLabel, "the volume name", out);
  CheckNameIfFilled(source["volumeNamespace"], NameFormat::kDnsLabel, "the namespace", out);
  CheckSecretRef(source, out);
}

// The common ones come first.
constexpr VolumeSource kVolumeSources[] = {
    {"emptyDir", {}, CheckEmptyDir},
    {"persistentVolumeClaim", {"claimName"}},
    {"configMap", {"name"}, CheckKeyFiles},
    {"secret", {"secretName"}, CheckKeyFiles},
    {"hostPath", {"path"}, CheckHostPath},
    {"nfs", {"server", "path"}, CheckNfs},
    {"csi", {"driver"}, CheckCsi},
    {"projected", {}, CheckProjectedFiles},
    {"downwardAPI", {}, CheckDownwardFiles},
    {"ephemeral", {"volumeClaimTemplate"}, CheckEphemeral},
    {"image"},
    {"awsElasticBlockStore", {"volumeID"}, CheckPartition},
    {"azureDisk", {"diskName", "diskURI"}, CheckAzureDisk},
    {"azureFile", {"secretName", "shareName"}},
    {"cephfs", {"monitors"}},
    {"cinder", {"volumeID"}, CheckSecretRef},
    {"fc", {}, CheckFibreChannel},
    {"flexVolume", {"driver"}, CheckFlexVolume},
    {"flocker", {}, CheckFlocker},
    {"gcePersistentDisk", {"pdName"}, CheckPartition},
    {"gitRepo", {"repository"}, CheckGitRepo},
    {"glusterfs", {"endpoints", "path"}},
    {"iscsi", {"targetPortal", "iqn"}, CheckIscsi},
    {"photonPersistentDisk", {"pdID"}},
    {"portworxVolume", {"volumeID"}},
    {"quobyte", {"registry", "volume"}, CheckQuobyte},
    {"rbd", {"monitors", "image"}},
    {"scaleIO", {"gateway", "system", "volumeName"}},
    {"storageos", {"volumeName"}, CheckStorageOs},
    {"vsphereVolume", {"volumePath"}},
};

}  // namespace

const VolumeSource* FindVolumeSource(std::string_view key) {
  for (const VolumeSource& source : kVolumeSources) {
    if (source.key == key) return &source;
  }
  return nullptr;
}

}  // namespace jobgate::pod
