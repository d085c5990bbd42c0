#include "deploy/manifests.h"

#include <fmt/core.h>

#include <vector>

#include "base/text.h"
#include "engine/selection.h"

namespace jobgate {
namespace {

// Empty if every object of the kind is to be sent.
std::string ConditionFor(const KindInfo& info, const Settings& settings) {
  std::vector<std::string> terms;
  std::string users;
  for (const std::string_view user : WritersOfSettledChildren(info, settings))
    users += fmt::format("  {},\n", DumpJson(user));
  if (!users.empty()) terms.push_back(fmt::format("!(request.userInfo.username in [\n{}])", users));
  if (!info.selector.empty() && PolicyThatSelectsAll(settings.policies, info) == nullptr) {
    terms.push_back(fmt::format("({})", info.selector));
  }
  if (terms.empty()) return "";
  return fmt::format("request.resource.group != {} || request.resource.resource != {} ||\n{}", DumpJson(info.group),
                     DumpJson(info.plural), Join(terms, " &&\n"));
}

}  // namespace

std::string KindConditions(const Settings& settings, bool of_training) {
  std::string yaml;
  for (const Kind* kind : settings.catalog->kinds()) {
    const KindInfo& info = kind->info();
    const std::string condition =
        info.is_kubernetes_object && info.is_training == of_training ? ConditionFor(info, settings) : "";
    if (condition.empty()) continue;
    yaml += fmt::format("      - name: {}{}{}\n        expression: |-\n", info.group, info.group.empty() ? "" : "/",
                        info.plural);
    for (const std::string_view line : Split(condition, '\n')) yaml += fmt::format("          {}\n", line);
  }
  return yaml;
}

}  // namespace jobgate
