#include "kube/claims.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/budget.h"
#include "kube/devices.h"

namespace jobgate {
namespace {

DeviceRequest ReadDeviceRequest(const Field& field, std::string_view name) {
  const Field mode = field["allocationMode"];
  DeviceRequest request{.field = field,
                        .name = name,
                        .device_class = field["deviceClassName"].text(),
                        .all = mode.text() == "All",
                        .admin_access = field["adminAccess"].is_true()};
  if (mode && !request.all && mode.text() != "ExactCount" && !(mode.is_string() && mode.text().empty())) return request;
  // The API server takes a 0 for no count at all.
  const std::optional<int64_t> count = field["count"] && !request.all ? field["count"].integer() : 0;
  if (count && *count >= 0) request.count = std::max<int64_t>(*count, 1);
  return request;
}

struct KeptClaim {
  explicit KeptClaim(Document value) : object(std::move(value)), tree(*object) {}
  Document object;
  Tree tree;
};

bool IsOfComputeDomain(std::string_view name, std::string_view namespace_name, const Context& context) {
  const Listing domains = context.List(kComputeDomains, namespace_name);
  SpendOnSearch(domains.objects.size());
  return std::ranges::any_of(domains.objects, [name](const auto& stored) {
    if (stored->text.find(name) == std::string::npos) return false;
    Budget::Spend(stored->text.size());
    return Tree(stored->Read()).root()["spec"]["channel"]["resourceClaimTemplate"]["name"].text() == name;
  });
}

// Returns the terms that `&&` joins at the top of an expression, or none if it may be true without all of them.
std::vector<std::string_view> Conjuncts(std::string_view expression) {
  // A tenant writes this, so whatever could hide where a string or a comment ends is not read.
  for (const char* hazard : {"\\", "//", "'''", R"(""")"}) {
    if (expression.find(hazard) != std::string_view::npos) return {};
  }
  std::vector<std::string_view> terms;
  size_t start = 0;
  int depth = 0;
  for (size_t at = 0; at < expression.size(); ++at) {
    const char c = expression[at];
    if (c == '"' || c == '\'' || c == '`') at = expression.find(c, at + 1);
    if (at == std::string_view::npos) return {};
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (c == ')' || c == ']' || c == '}') --depth;
    if (depth != 0) continue;
    if (c == '|' || c == ':') return {};
    if (!expression.substr(at).starts_with("&&")) continue;
    terms.push_back(expression.substr(start, at - start));
    start = ++at + 1;
  }
  terms.push_back(expression.substr(start));
  return terms;
}

std::string DemandedValue(const std::vector<std::string>& selectors, const RE2& comparison) {
  std::string value;
  for (const std::string& selector : selectors) {
    Budget::Spend(selector.size());
    for (const std::string_view term : Conjuncts(selector)) {
      if (RE2::FullMatch({term.data(), term.size()}, comparison, &value)) return value;
    }
  }
  return "";
}

}  // namespace

std::vector<ClaimRequest> ReadRequests(const Field& devices) {
  std::vector<ClaimRequest> requests;
  for (const Field entry : devices["requests"].items()) {
    // A pod can name one large template many times.
    Budget::Spend((1 + entry["firstAvailable"].size()) * sizeof(DeviceRequest));
    ClaimRequest& request = requests.emplace_back(ClaimRequest{entry["name"].text()});
    for (const Field each : entry["firstAvailable"].items())
      request.alternatives.push_back(ReadDeviceRequest(each, each["name"].text()));
    // In v1beta1 the fields of `exactly` are on the request itself.
    if (request.alternatives.empty())
      request.alternatives.push_back(ReadDeviceRequest(entry["exactly"] ? entry["exactly"] : entry, {}));
  }
  return requests;
}

Field DevicesOf(const Field& claim_or_template) {
  const Field spec = claim_or_template["spec"];
  return (spec["spec"] ? spec["spec"] : spec)["devices"];
}

std::vector<PodClaim> ReadPodClaims(const Field& pod_spec, std::string_view namespace_name, const Context& context,
                                    const Field& pod_status) {
  std::vector<PodClaim> claims;
  for (const Field entry : pod_spec["resourceClaims"].items()) {
    Budget::Spend(sizeof(PodClaim));
    PodClaim claim{.entry = entry, .shared = !entry["resourceClaimName"].text().empty()};
    claim.reference = entry[claim.shared ? "resourceClaimName" : "resourceClaimTemplateName"];
    if (claim.reference.text().empty()) continue;
    Lookup found;
    if (const Field statuses = pod_status["resourceClaimStatuses"]; statuses && !claim.shared) {
      SpendOnSearch(statuses.size());
      if (const Field made = statuses.find("name", entry["name"].text())["resourceClaimName"])
        found = context.Find({kDeviceClaims, namespace_name, made.text()});
    }
    if (!found.object) found = context.Find({claim.resource(), namespace_name, claim.reference.text()});
    if (!found.object && !claim.shared && IsOfComputeDomain(claim.reference.text(), namespace_name, context)) continue;
    claim.absent = found.absent;
    if (found.object) {
      const auto kept = std::make_shared<const KeptClaim>(std::move(found.object));
      claim.owner = kept;
      claim.object = kept->tree.root();
      claim.requests = ReadRequests(DevicesOf(claim.object));
    }
    claims.push_back(std::move(claim));
  }
  return claims;
}

std::vector<std::string> ReadSelectors(const Field& holder) {
  std::vector<std::string> selectors;
  for (const Field selector : holder["selectors"].items()) {
    Budget::Spend(sizeof(std::string) + selector["cel"]["expression"].text().size());
    selectors.emplace_back(selector["cel"]["expression"].text());
  }
  return selectors;
}

std::string DemandedDriver(const std::vector<std::string>& selectors) {
  static const RE2 kComparison(R"(\s*device\.driver\s*==\s*["']([\w.-]+)["']\s*)");
  return DemandedValue(selectors, kComparison);
}

std::string DemandedMigProfile(const std::vector<std::string>& selectors) {
  static const RE2 kComparison(
      R"(\s*device\.attributes\[["']gpu\.nvidia\.com["']\]\.profile\s*==\s*["']([\w.+-]+)["']\s*)");
  return DemandedValue(selectors, kComparison);
}

std::shared_ptr<const DeviceClasses> DeviceClasses::Of(const Context& cluster) {
  return std::static_pointer_cast<const DeviceClasses>(cluster.DigestOf(kDeviceClasses, Make));
}

std::shared_ptr<const Digest> DeviceClasses::Make(const Listing& listing, const Digest* /*previous*/) {
  auto classes = std::make_shared<DeviceClasses>();
  classes->complete_ = listing.complete;
  std::map<std::string, std::string> newest;
  for (const auto& stored : listing.objects) {
    const Tree tree(stored->Read());
    const Field root = tree.root();
    Class& entry = classes->by_name_[stored->name] = {stored->name, ReadSelectors(root["spec"])};
    entry.driver = DemandedDriver(entry.selectors);
    entry.mig_profile = DemandedMigProfile(entry.selectors);
    const std::string resource(root["spec"]["extendedResourceName"].text());
    if (resource.empty()) continue;
    // Of two classes with one resource, the later serves it.
    const std::string_view created = root["metadata"]["creationTimestamp"].text();
    const auto [rival, is_first] = newest.emplace(resource, created);
    if (!is_first && created <= rival->second) continue;
    rival->second = created;
    classes->by_resource_[resource] = stored->name;
  }
  return classes;
}

const DeviceClasses::Class* DeviceClasses::Find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : &found->second;
}

const DeviceClasses::Class* DeviceClasses::Serving(std::string_view resource) const {
  if (resource.starts_with(kClassResourcePrefix)) return Find(resource.substr(kClassResourcePrefix.size()));
  const auto found = by_resource_.find(resource);
  return found == by_resource_.end() ? nullptr : Find(found->second);
}

}  // namespace jobgate
