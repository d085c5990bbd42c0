#include <fmt/core.h>

#include <string>

#include "base/text.h"
#include "deploy/manifests.h"
#include "document/yaml/reader.h"
#include "document/yaml/writer.h"
#include "policy/policy_objects.h"
#include "validate/schema/schema.h"

namespace jobgate {
namespace {

constexpr std::string_view kKeepUnknown = "x-kubernetes-preserve-unknown-fields";

// The part of JSON Schema that a CRD can hold. What it leaves out, jobgate's webhook still checks.
Json StructuralSchema(const Json& schema, const Json& definitions) {
  Json structural = Json::object();
  if (const std::string reference = schema.value("$ref", ""); !reference.empty()) {
    structural = StructuralSchema(definitions.at(reference.substr(reference.rfind('/') + 1)), definitions);
  } else if (!schema.value("type", Json()).is_string()) {
    structural[kKeepUnknown] = true;
  } else {
    for (const char* keyword : {"type", "enum", "required", "minimum", "maximum", "minLength", "minItems"}) {
      if (schema.contains(keyword)) structural[keyword] = schema[keyword];
    }
    for (const char* keyword : {"items", "additionalProperties"}) {
      if (schema.value(keyword, Json()).is_object())
        structural[keyword] = StructuralSchema(schema[keyword], definitions);
    }
    const Json properties = schema.value("properties", Json::object());
    for (const auto& [name, property] : properties.items())
      structural["properties"][name] = StructuralSchema(property, definitions);
    // The API server would drop a misspelt requirement without a word, before jobgate could refuse it.
    if (schema["type"] == "object" && !structural.contains("additionalProperties")) structural[kKeepUnknown] = true;
  }
  if (schema.contains("description")) structural["description"] = schema["description"];
  return structural;
}

constexpr std::string_view kCrdYaml = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  versions:
    - served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema: {type: object, required: [spec]}
)";

Json SpecSchemaOf(const PolicyKind& kind, const Json& policy_definitions) {
  if (kind.kind != kJobKindObjects.kind)
    return StructuralSchema(policy_definitions.at("PolicySpec"), policy_definitions);
  const Json definitions = ReadDocuments(EmbeddedSchemaFile("job_kind.yaml")).at(0).value->ToJson().at("definitions");
  return StructuralSchema(definitions.at("JobKind").at("properties").at("spec"), definitions);
}

Json PolicyCrd(const PolicyKind& kind, const Json& definitions) {
  Json crd = ReadDocuments(kCrdYaml).at(0).value->ToJson();
  crd["metadata"]["name"] = fmt::format("{}.{}", kind.plural, kPolicyGroup);
  Json& spec = crd["spec"];
  spec["group"] = kPolicyGroup;
  spec["scope"] = kind.namespaced ? "Namespaced" : "Cluster";
  spec["names"] = {
      {"kind", kind.kind}, {"plural", kind.plural}, {"singular", Lower(kind.kind)}, {"categories", {"jobgate"}}};
  Json& version = spec["versions"][0];
  version["name"] = kPolicyVersion;
  version["schema"]["openAPIV3Schema"]["properties"] = {
      {"spec", SpecSchemaOf(kind, definitions)},
      {"status", StructuralSchema(definitions.at("PolicyStatus"), definitions)}};
  return crd;
}

}  // namespace

std::string CrdManifests() {
  const Json schema = ParseJson(EmbeddedSchemaFile("policy.schema.json"));
  std::vector<std::string> crds;
  for (const PolicyKind& kind : kPolicyKinds) crds.push_back(WriteYaml(PolicyCrd(kind, schema.at("definitions"))));
  return "# Written by `jobgate manifests crds`, from schemas/policy.schema.json and job_kind.yaml.\n" +
         Join(crds, "---\n");
}

}  // namespace jobgate
