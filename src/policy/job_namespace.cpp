#include "policy/job_namespace.h"

#include <utility>

#include "base/failure.h"
#include "base/text.h"
#include "document/edits.h"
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

const Cell* JobNamespace::metadata() const {
  if (!metadata_) {
    const ObjectKey key{"namespaces", "", name_};
    Document object = context_->Find(key).object;
    // A namespace that was made a moment ago is not in the cache yet.
    if (!object && given_labels_ == nullptr) object = context_->Fetch(key).object;
    metadata_.emplace();
    if (!object && given_labels_ == nullptr) return nullptr;
    Edits known(object ? std::move(object) : NullDocument());
    const Path labels = {"metadata", "labels"};
    if (given_labels_ != nullptr) known.Impose(labels, *given_labels_);
    known.Impose(labels / kNamespaceNameLabel, name_);
    metadata_ = known.result();
  }
  return *metadata_ ? (*metadata_)->Find("metadata") : nullptr;
}

std::optional<bool> JobNamespace::Meets(const Cell& selector) const {
  const Tree tree(selector);
  return MaySelect(tree.root(), [this](std::string_view key) -> LabelValue {
    if (key == kNamespaceNameLabel) return {name_};
    if (metadata() == nullptr) return {.known = false};
    const Tree known(*metadata());
    return LabelValue::Of(known.root()["labels"][key]);
  });
}

}  // namespace jobgate
