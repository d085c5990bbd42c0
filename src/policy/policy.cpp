#include "policy/policy.h"

#include <algorithm>

namespace jobgate {

bool MatchesGlob(std::string_view glob, std::string_view text) {
  constexpr size_t kNone = std::string_view::npos;
  size_t in_glob = 0;
  size_t after_star = kNone;
  size_t star_end = 0;
  for (size_t in_text = 0; in_text < text.size();) {
    if (in_glob < glob.size() && glob[in_glob] == '*') {
      after_star = ++in_glob;
      star_end = in_text;
    } else if (in_glob < glob.size() && (glob[in_glob] == '?' || glob[in_glob] == text[in_text])) {
      ++in_glob;
      ++in_text;
    } else if (after_star != kNone) {
      in_glob = after_star;
      in_text = ++star_end;
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', in_glob) == kNone;
}

bool MatchesAnyGlob(const std::vector<std::string>& globs, std::string_view text) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return MatchesGlob(glob, text); });
}

bool Policy::Matches(std::string_view namespace_name, std::string_view kind, std::string_view group) const {
  const auto names_kind = [&](std::string_view listed) {
    const size_t dot = listed.find('.');
    return listed == kind ||
           (dot != std::string_view::npos && listed.substr(0, dot) == kind && listed.substr(dot + 1) == group);
  };
  return (namespaces.empty() || MatchesAnyGlob(namespaces, namespace_name)) &&
         (kinds.empty() || std::ranges::any_of(kinds, names_kind));
}

std::vector<const Policy*> PolicySet::Matching(std::string_view namespace_name, std::string_view kind,
                                               std::string_view group) const {
  std::vector<const Policy*> matching;
  for (const Policy& policy : policies) {
    if (policy.Matches(namespace_name, kind, group)) matching.push_back(&policy);
  }
  return matching;
}

std::string_view ActionName(Action action) {
  switch (action) {
    case Action::kAudit:
      return "Audit";
    case Action::kWarn:
      return "Warn";
    case Action::kMarkFailed:
      return "MarkFailed";
    case Action::kDeny:
      break;
  }
  return "Deny";
}

}  // namespace jobgate
