#include "policy/job_namespace.h"

#include <utility>

#include "base/failure.h"
#include "base/text.h"
#include "kube/names.h"
#include "kube/selectors.h"

namespace jobgate {

Json ReadLabelPairs(const std::vector<std::string>& pairs) {
  Json labels = Json::object();
  for (const std::string& pair : pairs) {
    if (pair.empty()) continue;
    const size_t equals = pair.find('=');
    if (equals == std::string::npos || !IsValidName(pair.substr(0, equals), NameFormat::kQualifiedName)) {
      throw Failure(fmt::format("{} is not a label; write it as tier=gpu", Quote(pair)));
    }
    labels[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  return labels;
}

const Json* JobNamespace::metadata() const {
  if (!metadata_) {
    const ObjectKey key{"namespaces", "", name_};
    std::shared_ptr<const Json> object = context_->Find(key).object;
    // A namespace that was made a moment ago is not in the cache yet.
    if (!object && given_labels_ == nullptr) object = context_->Fetch(key).object;
    Json known;
    if (object) {
      const Tree tree(*object);
      for (const char* map : {"labels", "annotations"}) {
        if (const Field entries = tree.root()["metadata"][map]; entries.is_object()) known[map] = entries.json();
      }
    }
    if (given_labels_ != nullptr) known["labels"] = *given_labels_;
    if (object || given_labels_ != nullptr) known["labels"][std::string(kNamespaceNameLabel)] = name_;
    metadata_ = std::move(known);
  }
  return metadata_->is_null() ? nullptr : &*metadata_;
}

std::optional<bool> JobNamespace::Meets(const Json& selector) const {
  const Tree tree(selector);
  return MaySelect(tree.root(), [this](std::string_view key) -> LabelValue {
    if (key == kNamespaceNameLabel) return {name_};
    if (metadata() == nullptr) return {.known = false};
    const Tree known(*metadata());
    return LabelValue::Of(known.root()["labels"][key]);
  });
}

}  // namespace jobgate
