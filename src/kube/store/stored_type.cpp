#include "kube/store/stored_type.h"

#include <algorithm>
#include <vector>

#include "document/builder.h"

namespace jobgate {

Document WithType(const ResourceType& type, const Cell& object) {
  if (!object.is_object() || object.Find("kind") != nullptr || type.kind.empty()) return Borrow(object);
  DocumentBuilder builder(DocumentBuilder::Text::kBorrow);
  std::vector<Cell> members(object.children().begin(), object.children().end());
  members.insert(members.end(), {builder.Member("apiVersion", builder.String(builder.Copy(type.api_version()))),
                                 builder.Member("kind", builder.String(type.kind))});
  return builder.Finish(builder.Map(members));
}

const StoredType* FindType(std::span<const StoredType> types, std::string_view api_version, std::string_view kind) {
  const auto found = std::ranges::find_if(
      types, [&](const StoredType& type) { return type.kind == kind && type.api_version() == api_version; });
  return found == types.end() ? nullptr : &*found;
}

}  // namespace jobgate
