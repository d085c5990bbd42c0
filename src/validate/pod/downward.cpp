#include <algorithm>

#include "kube/quantity.h"
#include "validate/pod/fields.h"

namespace jobgate::pod {
namespace {

constexpr std::string_view kPodVersions[] = {"v1"};
constexpr std::string_view kEnvFieldPaths[] = {
    "metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName",
    "status.hostIP", "status.hostIPs",     "status.podIP", "status.podIPs"};
constexpr std::string_view kVolumeFieldPaths[] = {"metadata.name", "metadata.namespace", "metadata.uid",
                                                  "metadata.labels", "metadata.annotations"};
constexpr std::string_view kDownwardResources[] = {"limits.cpu",   "limits.memory",   "limits.ephemeral-storage",
                                                   "requests.cpu", "requests.memory", "requests.ephemeral-storage"};
constexpr std::string_view kCpuDivisors[] = {"1", "1m"};
constexpr std::string_view kByteDivisors[] = {"1",   "1k",  "1M",  "1G",  "1T",  "1P", "1E",
                                              "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"};

// Checks metadata.labels['KEY'] and metadata.annotations['KEY'].
void CheckSubscriptedPath(const Field& field, Findings& out) {
  const std::string_view path = field.text();
  const size_t open = path.find("['");
  if (open == std::string_view::npos || !path.ends_with("']") || path.size() < open + 4) {
    out.Error(field, fmt::format("{} does not name one label or annotation", Quote(path)),
              "write it as metadata.labels['KEY'] or metadata.annotations['KEY'], with single quotes");
    return;
  }
  const std::string_view map = path.substr(0, open);
  const std::string_view key = path.substr(open + 2, path.size() - open - 4);
  if (map != "metadata.labels" && map != "metadata.annotations") {
    out.Error(field, fmt::format("{} has no keys to choose from", Quote(map)),
              "use metadata.labels or metadata.annotations");
  } else if (const auto fault =
                 FindNameFault(map == "metadata.labels" ? std::string(key) : Lower(key), NameFormat::kQualifiedName)) {
    out.Error(field, fmt::format("the key {} {}", Quote(key), fault->problem), fault->fix);
  }
}

void CheckDivisor(const Field& field, Words units, Findings& out) {
  const std::optional<Quantity> divisor = Quantity::Read(field);
  if (!divisor || *divisor == Quantity()) return;
  const bool exponent = field.text().find('e') != std::string_view::npos;
  // The API server compares canonical spellings, in which 1000 is 1k but 1e3 is not, nor is 1024 1Ki.
  const auto same = [&](std::string_view unit) {
    return Quantity::Parse(unit) == divisor && unit.ends_with('i') == Trim(field.text()).ends_with('i');
  };
  if (!exponent && std::ranges::any_of(units, same)) return;
  out.Error(field, fmt::format("the divisor {} is not a unit of this resource", Show(field)), "use " + ListOf(units));
}

}  // namespace

void CheckFieldRef(const Field& reference, Downward use, Findings& out) {
  CheckOneOf(reference["apiVersion"], kPodVersions, out);
  const Field field = reference["fieldPath"];
  const std::string_view path = field.text();
  const Words paths = use == Downward::kEnv ? Words(kEnvFieldPaths) : Words(kVolumeFieldPaths);
  // spec.host is the old name of spec.nodeName.
  if (Contains(paths, path) || (use == Downward::kEnv && path == "spec.host")) return;
  if (path.starts_with("metadata.labels") || path.starts_with("metadata.annotations") || path.ends_with("']")) {
    CheckSubscriptedPath(field, out);
  } else {
    RequireOneOf(field, paths, out);
  }
}

void CheckResourceFieldRef(const Field& reference, Downward use, Findings& out) {
  if (use == Downward::kVolume) Require(reference["containerName"], out);
  const Field resource = reference["resource"];
  const std::string_view name = resource.text();
  const bool huge_pages = name.starts_with("limits.hugepages-") || name.starts_with("requests.hugepages-");
  if (!huge_pages && !RequireOneOf(resource, kDownwardResources, out)) return;
  CheckDivisor(reference["divisor"], name.ends_with(".cpu") ? Words(kCpuDivisors) : Words(kByteDivisors), out);
}

}  // namespace jobgate::pod
