#include "kube/store/trim.h"

#include <utility>

#include "document/field.h"

namespace jobgate {
namespace {

// A TrainJob's lifecycle reads from managedFields whether Trainer or jobgate keeps its jobsStatus.
Json JobsStatusWriters(const Json& metadata) {
  const Tree tree(metadata);
  Json writers = Json::array();
  for (const Field entry : tree.root()["managedFields"].items()) {
    if (!entry["fieldsV1"]["f:status"]["f:jobsStatus"]) continue;
    writers.push_back({{"manager", entry["manager"].text()}});
    writers.back()["fieldsV1"]["f:status"]["f:jobsStatus"] = Json::object();
  }
  return writers;
}

void MoveField(Json& from, std::string_view path, Json& to) {
  if (from.is_array()) {
    if (!to.is_array()) to = Json::array_t(from.size(), Json::object());
    for (size_t i = 0; i < from.size(); ++i) MoveField(from[i], path, to[i]);
    return;
  }
  const size_t dot = path.find('.');
  const auto found = from.find(path.substr(0, dot));
  if (found == from.end() || found->is_null()) return;
  if (dot == std::string_view::npos) {
    to[found.key()] = std::move(*found);
  } else if (found->is_structured()) {
    MoveField(*found, path.substr(dot + 1), to.emplace(found.key(), Json::object()).first.value());
  }
}

}  // namespace

Json WithoutBookkeeping(Json object) {
  const auto metadata = object.find("metadata");
  if (metadata == object.end() || !metadata->is_object()) return object;
  if (Json writers = JobsStatusWriters(*metadata); writers.empty()) {
    metadata->erase("managedFields");
  } else {
    (*metadata)["managedFields"] = std::move(writers);
  }
  const auto annotations = metadata->find("annotations");
  if (annotations != metadata->end() && annotations->is_object()) {
    annotations->erase("kubectl.kubernetes.io/last-applied-configuration");
  }
  return object;
}

Json KeepFields(Json object, std::initializer_list<std::string_view> paths) {
  Json kept = Json::object();
  if (!object.is_object()) return kept;
  for (const std::string_view path : {"apiVersion", "kind", "metadata.name", "metadata.namespace"}) {
    MoveField(object, path, kept);
  }
  for (const std::string_view path : paths) MoveField(object, path, kept);
  return WithoutBookkeeping(std::move(kept));
}

}  // namespace jobgate
