#include "engine/selection.h"

#include <algorithm>

#include "base/text.h"
#include "engine/scope.h"
#include "job/kind/selection.h"

namespace jobgate {

bool SelectsAll(const Policy& policy, const KindInfo& kind) {
  return std::ranges::any_of(policy.kinds,
                             [&](const std::string& name) { return Contains(kind.selected_by_names, name); });
}

const Policy* PolicyThatSelectsAll(const PolicySet* policies, const KindInfo& kind) {
  if (policies == nullptr) return nullptr;
  const auto found =
      std::ranges::find_if(policies->policies, [&](const Policy& policy) { return SelectsAll(policy, kind); });
  return found == policies->policies.end() ? nullptr : &*found;
}

bool IsListed(const Catalog& catalog, const Kind& kind, const Workload& job) {
  return kind.info().is_job && kind.lifecycle() != nullptr && IsSelected(kind.info(), job) &&
         !IsPartOfKnownJob(catalog, kind, job);
}

std::vector<std::string_view> WritersOfSettledChildren(const KindInfo& kind, const Settings& settings) {
  std::vector<std::string_view> users;
  for (const Kind* parent : settings.catalog->kinds()) {
    const ChildInfo* child = parent->info().FindChild(kind.group, kind.kind);
    if (child == nullptr || child->limits_hold) continue;
    for (const std::string_view user : settings.UsersOf(parent->info().controller)) {
      if (!Contains(users, user)) users.push_back(user);
    }
  }
  return users;
}

bool IsSettledChild(const Request& request, const Settings& settings) {
  return Contains(WritersOfSettledChildren(request.kind->info(), settings), request.user.name);
}

}  // namespace jobgate
