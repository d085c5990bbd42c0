#include "lint/file_context.h"

#include "document/failure.h"
#include "document/reader.h"
#include "document/text.h"
#include "engine/catalog.h"
#include "kinds/volcano/volcano.h"
#include "lint/objects.h"

namespace jobgate {
namespace {

std::string IndexKey(const ObjectKey& key) {
  return fmt::format("{} {} {}", key.resource, key.namespace_name, key.name);
}

bool MayHoldContext(std::string_view text) {
  return text.find("mlPolicy") != text.npos || text.find("scheduling.volcano.sh/v") != text.npos ||
         (text.find("TrainingRuntime") != text.npos && text.find("replicatedJobs") != text.npos);
}

}  // namespace

void FileContext::Index(const Input& file) const {
  std::string text;
  try {
    text = file.Read();
  } catch (const Failure&) {
    return;  // Reported when the file itself is linted.
  }
  if (!MayHoldContext(text)) return;
  for (const Document& document : ReadDocuments(text)) {
    const Tree tree(document.value);
    ForEachObject(tree.root(), [&](const Node& object) {
      const std::string_view api_version = object["apiVersion"].text();
      const Kind* kind = BuiltInCatalog().Find(api_version, object["kind"].text());
      const bool is_queue = object["kind"].text() == "Queue" && api_version.starts_with("scheduling.volcano.sh/");
      if (!is_queue && (kind == nullptr || kind->info().is_job)) return;
      std::string_view namespace_name = object["metadata"]["namespace"].text();
      if (namespace_name.empty()) namespace_name = default_namespace_;
      const std::string resource = is_queue ? std::string(kVolcanoQueueResource) : kind->info().resource();
      // Of two with one name the last wins, as it would with kubectl apply.
      objects_[IndexKey({resource, !is_queue && kind->info().namespaced ? namespace_name : "",
                         object["metadata"]["name"].text()})] = std::make_shared<const Json>(object.json());
    });
  }
}

Lookup FileContext::Find(const ObjectKey& key) const {
  std::call_once(indexed_, [&] {
    for (const Input& file : files_) Index(file);
  });
  const auto found = objects_.find(IndexKey(key));
  return found != objects_.end() ? Lookup{.object = found->second} : outer_.Find(key);
}

}  // namespace jobgate
