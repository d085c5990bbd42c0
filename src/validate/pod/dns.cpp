#include <re2/re2.h>

#include "base/ip_address.h"
#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr size_t kMaxNameservers = 3;
constexpr size_t kMaxSearchDomains = 32;
constexpr size_t kMaxSearchDomainLength = 253;
constexpr size_t kMaxSearchListLength = 2048;
constexpr std::string_view kDnsPolicies[] = {"ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"};

bool IsIpAddress(std::string_view text) {
  // The API server allows leading zeros, and ParseIpAddress does not.
  std::string plain;
  bool part_start = true;
  for (size_t i = 0; i < text.size(); ++i) {
    if (part_start && text[i] == '0' && i + 1 < text.size() && IsAsciiAlphanumeric(text[i + 1])) continue;
    part_start = text[i] == '.' || text[i] == ':';
    plain += text[i];
  }
  return ParseIpAddress(plain).has_value();
}

void CheckIpAddress(const Field& field, Findings& out) {
  if (!Require(field, out) || IsIpAddress(field.text())) return;
  out.Error(field, fmt::format("{} is not an IP address", Show(field)),
            "write one such as 10.0.0.10, with no port or mask");
}

void CheckSearchDomains(const Field& searches, Findings& out) {
  static const RE2 kDomain(R"(_?[a-z0-9]([a-z0-9_-]*[a-z0-9])?(\._?[a-z0-9]([a-z0-9_-]*[a-z0-9])?)*)");
  CheckMaxItems(searches, kMaxSearchDomains, out);
  size_t length = 0;
  for (const Field search : searches.items()) {
    std::string_view domain = search.text();
    length += domain.size() + (length > 0 ? 1 : 0);
    if (domain == ".") continue;
    if (domain.ends_with('.')) domain.remove_suffix(1);
    if (domain.size() <= kMaxSearchDomainLength && RE2::FullMatch(domain, kDomain)) continue;
    out.Error(search, fmt::format("{} is not a domain", Show(search)),
              "write it in lower case, as in svc.cluster.local");
  }
  if (length > kMaxSearchListLength) {
    out.Error(searches, fmt::format("the search list has {} characters", length),
              fmt::format("shorten it to {}", kMaxSearchListLength));
  }
}

void CheckDns(const Role& role, Findings& out) {
  const Field policy = role.spec["dnsPolicy"];
  const Field config = role.spec["dnsConfig"];
  const Field nameservers = config["nameservers"];
  CheckOneOf(policy, kDnsPolicies, out);
  if (policy.text() == "None" && nameservers.size() == 0) {
    out.Error(nameservers, "dnsPolicy is None, and the pod names no DNS server",
              "set dnsConfig.nameservers, or remove dnsPolicy");
  }
  if (config) {
    CheckMaxItems(nameservers, kMaxNameservers, out);
    for (const Field server : nameservers.items()) CheckIpAddress(server, out);
    CheckSearchDomains(config["searches"], out);
    for (const Field option : config["options"].items()) Require(option["name"], out);
  }
  for (const Field alias : role.spec["hostAliases"].items()) {
    CheckIpAddress(alias["ip"], out);
    for (const Field host : alias["hostnames"].items())
      CheckName(host, NameFormat::kDnsSubdomain, "the host name", out);
  }
}

constexpr Rule kDnsRules[] = {
    {{.id = "pod/dns",
      .why = "A pod can have up to 3 DNS servers and 32 search domains, and needs a server if its dnsPolicy is None. "
             "Servers and host aliases are given by IP address.",
      .example = R"(dnsPolicy: ClusterFirstWithHostNetwork
containers: [{name: main, image: busybox}]
)",
      .fix = "Correct the policy, address or domain."},
     {EachPod<CheckDns>}},
};

}  // namespace

RuleTable DnsRules() { return kDnsRules; }

}  // namespace jobgate::pod
