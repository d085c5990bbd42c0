#include "job/kind/kind_info.h"

#include <algorithm>

namespace jobgate {

bool KindInfo::HasVersion(std::string_view wanted) const {
  return wanted == version || std::ranges::count(other_versions, wanted) > 0;
}

const ChildInfo* KindInfo::FindChild(std::string_view child_group, std::string_view child_kind) const {
  const auto found = std::ranges::find_if(children, [&](const ChildInfo& child) {
    return child.type.group == child_group && child.type.kind == child_kind;
  });
  return found == children.end() ? nullptr : &*found;
}

const ChildInfo* KindInfo::namesake() const {
  const auto found = std::ranges::find_if(children, &ChildInfo::same_name);
  return found == children.end() ? nullptr : &*found;
}

bool KindInfo::passes_on_exceptions() const { return std::ranges::any_of(children, &ChildInfo::limits_hold); }

}  // namespace jobgate
