#include "kube/store/autoscaler_status.h"

#include "base/masking.h"
#include "document/yaml/reader.h"

namespace jobgate {

bool IsAutoscalerStatus(const Field& object) {
  return object["kind"].text() == kStoredAutoscalerStatus.kind &&
         object["metadata"]["namespace"].text() == kAutoscalerStatusKey.namespace_name &&
         object["metadata"]["name"].text() == kAutoscalerStatusKey.name;
}

Json TrimAutoscalerStatus(const Field& config_map) {
  const std::vector<SourceDocument> documents =
      ReadDocuments(config_map["data"]["status"].text(), {.max_documents = 1});
  const Tree tree(documents.empty() ? NullDocument() : documents.front().value);
  Json status = {{"nodeGroups", Json::array()}};
  status["clusterWide"]["health"]["lastProbeTime"] = tree.root()["clusterWide"]["health"]["lastProbeTime"].text();
  for (const Field group : tree.root()["nodeGroups"].items()) {
    const Field backoff = group["scaleUp"]["backoffInfo"];
    Json& kept = status["nodeGroups"].emplace_back(Json{{"name", group["name"].text()}});
    for (const char* size : {"cloudProviderTarget", "maxSize"})
      kept["health"][size] = group["health"][size].integer().value_or(0);
    kept["scaleUp"] = {{"status", group["scaleUp"]["status"].text()},
                       {"backoffInfo",
                        {{"errorCode", backoff["errorCode"].text()},
                         {"errorMessage", MaskCredentials(backoff["errorMessage"].text())}}}};
  }
  Json metadata = {{"namespace", kAutoscalerStatusKey.namespace_name}, {"name", kAutoscalerStatusKey.name}};
  metadata["annotations"][std::string(kAutoscalerStatusTime)] =
      config_map["metadata"]["annotations"][kAutoscalerStatusTime].text();
  return {{"apiVersion", kStoredAutoscalerStatus.api_version()},
          {"kind", kStoredAutoscalerStatus.kind},
          {"metadata", std::move(metadata)},
          {"data", {{"status", DumpJson(status)}}}};
}

}  // namespace jobgate
