#include "validate/cluster/clusters.h"

#include "base/text.h"
#include "document/yaml/reader.h"
#include "engine/catalog.h"
#include "kube/store/cluster_types.h"

namespace jobgate::test {

TestCluster::TestCluster(std::string_view documents, bool trimmed) {
  static const std::vector<StoredType> kTypes = [] {
    std::vector<StoredType> types = LookedUpTypes(BuiltInCatalog());
    types.insert(types.end(), NamedOnlyTypes().begin(), NamedOnlyTypes().end());
    return types;
  }();
  for (const SourceDocument& document : ReadDocuments(documents)) {
    if (document.error) throw std::invalid_argument(document.error->message + " in " + std::string(document.text));
    const std::string kind = document.value->ToJson().at("kind");
    // A Queue is Volcano's, unless it says that it is KAI's.
    const bool is_kais = document.value->ToJson().value("apiVersion", "").starts_with("scheduling.run.ai/");
    const auto found = std::ranges::find_if(kTypes, [&](const StoredType& one) {
      return one.kind == kind && (one.group == "scheduling.run.ai") == is_kais;
    });
    if (found == kTypes.end()) throw std::invalid_argument("no cluster has a " + kind);
    StoredType type = *found;
    if (!trimmed) type.trim = Borrow;
    Put(type, document.value->ToJson(), "default");
  }
  for (const StoredType& type : kTypes) MarkComplete(type.resource());
}

Verdict ReviewIn(const Context& cluster, const Gate& gate, const Json& object, const Json* before) {
  return Review(gate.RequestFor(object, before), gate.settings(), cluster);
}

Strings ClusterLines(const Verdict& verdict) {
  Strings lines;
  for (const Finding& finding : verdict.findings) {
    const bool is_error = finding.severity == Severity::kError;
    if (finding.rule.starts_with("cluster/")) {
      lines.push_back(
          fmt::format("{} {}: {}", is_error ? "error" : "warning", finding.rule.substr(8), finding.message));
    } else if (is_error) {
      lines.push_back("invalid: " + DescribeWithPath(finding));
    }
  }
  return lines;
}

std::string NodesYaml(int count, std::string_view prefix, std::string_view allocatable, std::string_view labels,
                      std::string_view spec) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    text += fmt::format(
        "---\n{{kind: Node, metadata: {{name: {0}-{1}, labels: {{kubernetes.io/hostname: {0}-{1}, {3}}}}}, "
        "spec: {{{4}}}, status: {{allocatable: {{{2}}}, conditions: [{{type: Ready}}]}}}}\n",
        prefix, i, allocatable, labels, spec);
  }
  return text + "---\n";
}

std::string TemplateYaml(std::string_view container_name, int gpus, std::string_view spec, std::string_view container) {
  const std::string resources = gpus > 0 ? fmt::format("resources: {{limits: {{nvidia.com/gpu: {}}}}}, ", gpus) : "";
  return fmt::format(
      "{{metadata: {{labels: {{app: a}}}}, spec: {{restartPolicy: Never, containers: [{{name: {}, image: 'r.io/a:1', "
      "{}{}}}], {}}}}}",
      container_name, resources, container, spec);
}

Json Workers(int replicas, int gpus, std::string_view spec, std::string_view container) {
  return Yaml(
      fmt::format("{{apiVersion: kubeflow.org/v1, kind: JAXJob, metadata: {{name: j}}, "
                  "spec: {{jaxReplicaSpecs: {{Worker: {{replicas: {}, template: {}}}}}}}}}",
                  replicas, TemplateYaml("jax", gpus, spec, container)));
}

}  // namespace jobgate::test
