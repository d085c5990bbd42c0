#include "kube/owner.h"

namespace jobgate {

std::string_view GroupOf(std::string_view api_version) {
  const size_t slash = api_version.find('/');
  return api_version.substr(0, slash == std::string_view::npos ? 0 : slash);
}

bool Owner::Is(const Field& object) const {
  return !kind.empty() && kind == object["kind"].text() && group == GroupOf(object["apiVersion"].text()) &&
         uid == object["metadata"]["uid"].text();
}

Owner OwnerOf(const Field& object) {
  const Field references = object["metadata"]["ownerReferences"];
  Field chosen = references.item(0);
  for (const Field reference : references.items()) {
    if (!reference["controller"].is_true()) continue;
    chosen = reference;
    break;
  }
  return {GroupOf(chosen["apiVersion"].text()), chosen["kind"].text(), chosen["name"].text(), chosen["uid"].text()};
}

}  // namespace jobgate
