#include "kube/versions.h"
#include "base/numbers.h"

#include <algorithm>

namespace jobgate {
namespace {

// Some distributions write "33+".
std::optional<int> LeadingNumber(std::string_view text) {
  return ParseWholly<int>(text.substr(0, text.find_first_of(".+-")));
}

Field SpecFieldsOf(const Field& version) {
  return version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"];
}

}  // namespace

std::optional<int> ParseKubernetesMinor(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  return text.starts_with("1.") ? LeadingNumber(text.substr(2)) : std::nullopt;
}

std::optional<int> ReadServerMinor(const Json& answer) {
  const Tree tree(answer);
  // During an upgrade a server may stand in for the release before it.
  for (const char* key : {"emulationMinor", "minor"}) {
    if (const std::optional<int> minor = LeadingNumber(tree.root()[key].text())) return minor;
  }
  return ParseKubernetesMinor(tree.root()["gitVersion"].text());
}

Json VersionObject(int minor) { return {{"metadata", {{"name", kVersionKey.name}}}, {"minor", minor}}; }

int KubernetesMinor(const Context& context) {
  const Lookup version = context.Find(kVersionKey);
  const Cell* minor = version.object ? version.object->Find("minor") : nullptr;
  return minor != nullptr && minor->is_integer()
             ? static_cast<int>(std::clamp<int64_t>(minor->integer(), kOldestKubernetes, kNewestKubernetes))
             : kDefaultKubernetes;
}

Document KeepCrdFieldNames(const Cell& crd) {
  const Tree tree(crd);
  Json kept = {{"apiVersion", kCrdType.api_version()},
               {"kind", kCrdType.kind},
               {"metadata", {{"name", tree.root()["metadata"]["name"].text()}}}};
  for (const Field version : tree.root()["spec"]["versions"].items()) {
    Json entry = {{"name", version["name"].text()}};
    for (const auto [name, field] : SpecFieldsOf(version).members()) {
      Json& copy = entry["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"][std::string(name)];
      copy = Json::object();
      for (const auto [below, schema] : field["properties"].members()) {
        Json& names = copy["properties"][std::string(below)] = Json::object();
        for (const auto [further, ignored] : schema["properties"].members())
          names["properties"][std::string(further)] = Json::object();
      }
    }
    kept["spec"]["versions"].push_back(std::move(entry));
  }
  return MakeDocument(kept);
}

CrdFields::CrdFields(const ResourceType& type, const Context& context)
    : crd_(context.Find({.resource = kCrdResource, .name = type.resource()}).object) {
  if (!crd_) return;
  const Tree tree(*crd_);
  const Field fields = SpecFieldsOf(tree.root()["spec"]["versions"].find("name", type.version));
  if (fields.size() > 0) fields_ = &fields.cell();
}

bool CrdFields::Has(std::string_view field, std::string_view below, std::string_view further) const {
  if (fields_ == nullptr) return false;
  const Tree tree(*fields_);
  Field found = tree.root()[field];
  for (const std::string_view name : {below, further})
    if (!name.empty()) found = found["properties"][name];
  return found.exists();
}

Lookup StatedContext::Find(const ObjectKey& key) const {
  if (key.resource == kVersionKey.resource && stated_->kubernetes_minor) {
    return {.object = MakeDocument(VersionObject(*stated_->kubernetes_minor))};
  }
  const auto crd = key.resource == kCrdResource ? stated_->crds.find(key.name) : stated_->crds.end();
  return crd != stated_->crds.end() ? Lookup{.object = crd->second} : ForwardingContext::Find(key);
}

}  // namespace jobgate
