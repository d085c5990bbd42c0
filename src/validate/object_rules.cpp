#include "validate/checks.h"

namespace jobgate {
namespace {

void CheckObjectName(const Workload& job, Findings& out) {
  if (job.name.empty()) {
    out.Error(job.name_field, "the object has no name", "set metadata.name or metadata.generateName");
  } else if (const auto fault = FindNameFault(job.name, NameFormat::kDnsSubdomain)) {
    out.Error(job.name_field, fmt::format("the name {} {}", Show(job.name_field), fault->problem),
              // Most kinds refuse a dot, which a name in general may have.
              fault->problem.starts_with("has the character") ? "use lower-case letters, digits and -" : fault->fix);
  }
}

void CheckObjectMetadata(const Workload& job, Findings& out) {
  const Field metadata = job.root["metadata"];
  if (const Field namespace_name = metadata["namespace"]; !namespace_name.text().empty()) {
    CheckName(namespace_name, NameFormat::kDnsLabel, "the namespace", out);
  }
  CheckLabels(job.labels, out);
  CheckAnnotations(metadata["annotations"], out);
  for (const Field finalizer : metadata["finalizers"].items()) {
    CheckName(finalizer, NameFormat::kQualifiedName, "the finalizer", out);
  }
}

constexpr Rule kObjectRules[] = {
    {{.id = "object/name",
      .why = "The API server refuses an object whose name is missing, or is not a DNS subdomain.",
      .example = "{kind: JAXJob, metadata: {name: My_Run}, spec: {jaxReplicaSpecs: {Worker: {template: ...}}}}",
      .fix = "Use lower-case letters, digits and -."},
     {CheckObjectName}},
    {{.id = "object/metadata",
      .why = "The API server refuses a malformed namespace, label, annotation key or finalizer.",
      .example = "{kind: JAXJob, metadata: {labels: {owner: me@example.com}}, spec: {jaxReplicaSpecs: {Worker: "
                 "{template: ...}}}}",
      .fix = "Keep a label to 63 letters, digits, -, _ and dots. Free text belongs in an annotation."},
     {CheckObjectMetadata}},
};

}  // namespace

RuleTable ObjectRules() { return kObjectRules; }

}  // namespace jobgate
