#include "support/rule_examples.h"

#include "support/judge.h"

namespace jobgate::test {
namespace {

void FillTemplates(Json& value, const std::string& container) {
  if (!value.is_structured()) return;
  for (Json& child : value) {
    if (child == "...") {
      child =
          Yaml(fmt::format("spec: {{restartPolicy: Never, containers: [{{name: {}, image: 'r.io/a:1'}}]}}", container));
    }
    FillTemplates(child, container);
  }
}

}  // namespace

Json CompleteExample(Json object) {
  const std::map<std::string, std::string> containers = {{"TfJob", "tensorflow"},   {"TFJob", "tensorflow"},
                                                         {"PyTorchJob", "pytorch"}, {"XGBoostJob", "xgboost"},
                                                         {"PaddleJob", "paddle"},   {"JAXJob", "jax"}};
  const std::string kind = object.at("kind");
  for (const Kind* known : BuiltInCatalog().kinds()) {
    if (known->info().kind == kind && !object.contains("apiVersion"))
      object["apiVersion"] = known->info().api_version();
  }
  if (!object["metadata"].contains("name")) object["metadata"]["name"] = "example";
  FillTemplates(object, containers.contains(kind) ? containers.at(kind) : "node");
  return object;
}

}  // namespace jobgate::test
