#include "kube/store/stored_type.h"

#include <algorithm>

namespace jobgate {

const StoredType* FindType(std::span<const StoredType> types, std::string_view api_version, std::string_view kind) {
  const auto found = std::ranges::find_if(
      types, [&](const StoredType& type) { return type.kind == kind && type.api_version() == api_version; });
  return found == types.end() ? nullptr : &*found;
}

}  // namespace jobgate
