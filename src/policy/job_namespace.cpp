#include "policy/job_namespace.h"

#include <algorithm>
#include <utility>

#include "base/failure.h"
#include "base/text.h"
#include "validate/names.h"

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
  bool unknown = false;
  // False only if the label is known, and fails.
  const auto may_meet = [&](std::string_view key, const auto& accepts) {
    if (key == kNamespaceNameLabel) return accepts(std::optional(name_));
    const Json* known = metadata();
    if (known == nullptr) return unknown = true;
    const Tree tree(*known);
    const Field label = tree.root()["labels"][key];
    return accepts(label ? std::optional(label.text()) : std::nullopt);
  };
  const Tree tree(selector);
  for (const auto label : tree.root()["matchLabels"].members()) {
    if (!may_meet(label.key, [&](std::optional<std::string_view> value) { return value == label.value.text(); }))
      return false;
  }
  for (const Field requirement : tree.root()["matchExpressions"].items()) {
    const std::string_view operation = requirement["operator"].text();
    const auto accepts = [&](std::optional<std::string_view> value) {
      bool found = value && Contains({"Exists", "DoesNotExist"}, operation);
      for (const Field listed : requirement["values"].items()) found = found || value == listed.text();
      return found == (operation == "In" || operation == "Exists");
    };
    if (!may_meet(requirement["key"].text(), accepts)) return false;
  }
  return unknown ? std::nullopt : std::optional(true);
}

}  // namespace jobgate
