#include <set>
#include <utility>

#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr std::string_view kClaimSources[] = {"resourceClaimName", "resourceClaimTemplateName"};
constexpr std::string_view kClaimOptions[] = {"name"};

void CheckDeclaredClaims(const Field& claims, Findings& out) {
  NameSet names;
  for (const Field claim : claims.items()) {
    const Field name = claim["name"];
    if (CheckName(name, NameFormat::kDnsLabel, "the claim name", out)) CheckUnique(name, names, "the claim name", out);
    const std::string_view source = ChooseOne(claim, kClaimSources, kClaimOptions, out);
    if (!source.empty()) CheckName(claim[source], NameFormat::kDnsSubdomain, "the name", out);
  }
}

void CheckUsedClaims(const Field& uses, const Declarations& declared, Findings& out) {
  NameSet names;
  // Each is a claim and a request. An empty request stands for all of the claim's.
  std::set<std::pair<std::string_view, std::string_view>> used;
  for (const Field use : uses.items()) {
    const Field name = use["name"];
    const std::string_view request = use["request"].text();
    CheckNameIfFilled(use["request"], NameFormat::kDnsLabel, "the request name", out);
    if (!declared.CheckReference(name, "resource claim", "resourceClaims", out)) continue;
    const bool seen = !names.Insert(name.text());
    if (seen && (request.empty() || used.contains({name.text(), ""}) || used.contains({name.text(), request}))) {
      out.Error(name, fmt::format("the container uses the claim {} twice", Show(name)), "remove one of the two");
    }
    used.emplace(name.text(), request);
  }
}

void CheckResourceClaims(const Role& role, Findings& out) {
  const Field claims = role.spec["resourceClaims"];
  if (claims) CheckDeclaredClaims(claims, out);
  std::optional<Declarations> declared;
  for (const Container& container : role.containers) {
    const Field uses = container.field["resources"]["claims"];
    if (!uses) continue;
    if (!declared) declared.emplace(claims);
    CheckUsedClaims(uses, *declared, out);
  }
}

constexpr Rule kResourceClaimRules[] = {
    {{.id = "pod/resource-claims",
      .why = "A container can use only the claims in its pod's resourceClaims, each of which names one ResourceClaim "
             "or one template.",
      .example = "containers: [{name: main, image: busybox, resources: {claims: [{name: gpu}]}}]\n",
      .fix = "Declare the claim in resourceClaims, with resourceClaimName or resourceClaimTemplateName."},
     {EachPod<CheckResourceClaims>}},
};

}  // namespace

RuleTable ResourceClaimRules() { return kResourceClaimRules; }

}  // namespace jobgate::pod
