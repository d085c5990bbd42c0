#pragma once

#include <string>
#include <string_view>

#include "kube/store/store.h"
#include "support/judge.h"

namespace jobgate::test {

// A cluster that has the objects of some YAML documents, and nothing else.
class TestCluster : public Store {
 public:
  explicit TestCluster(std::string_view documents, bool trimmed = true);
};

// Gate::Create and Gate::Update, in a cluster.
Verdict ReviewIn(const Context& cluster, const Gate& gate, const Json& object, const Json* before = nullptr);

// "error node: the message", for each finding of a cluster/ rule.
Strings ClusterLines(const Verdict& verdict);

// Documents for `count` nodes named PREFIX-0 and so on. `labels` and `spec` are the insides of YAML flow maps.
std::string NodesYaml(int count, std::string_view prefix, std::string_view allocatable, std::string_view labels = "",
                      std::string_view spec = "");

// A pod template with one container. `spec` and `container` are the insides of YAML flow maps.
std::string TemplateYaml(std::string_view container_name, int gpus, std::string_view spec = "",
                         std::string_view container = "");

// A JAXJob with such Workers.
Json Workers(int replicas, int gpus, std::string_view spec = "", std::string_view container = "");

}  // namespace jobgate::test
