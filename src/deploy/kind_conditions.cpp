#include "deploy/manifests.h"

#include <fmt/core.h>

#include <vector>

#include "base/text.h"
#include "engine/selection.h"

namespace jobgate {
namespace {

// Empty if every object of the kind is to be sent. A training job that only a policy's own resource may select goes
// with the Pods and Deployments, so that it never waits for jobgate.
std::string ConditionFor(const KindInfo& info, const Settings& settings, bool of_training) {
  const bool is_doubtful = !of_training && !info.device_selector.empty();
  if (!info.is_kubernetes_object || (info.is_training != of_training && !is_doubtful)) return "";
  std::vector<std::string> terms;
  std::string users;
  for (const std::string_view user : WritersOfSettledChildren(info, settings))
    users += fmt::format("  {},\n", DumpJson(user));
  if (!users.empty()) terms.push_back(fmt::format("!(request.userInfo.username in [\n{}])", users));
  const bool selects_all = PolicyThatSelectsAll(settings.policies, info) != nullptr;
  if (is_doubtful) {
    terms.push_back(selects_all ? "false" : fmt::format("{} &&\n!({})", info.device_selector, info.selector));
  } else if (!info.selector.empty() && !selects_all) {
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
    const std::string condition = ConditionFor(info, settings, of_training);
    if (condition.empty()) continue;
    yaml += fmt::format("      - name: {}{}{}\n        expression: |-\n", info.group, info.group.empty() ? "" : "/",
                        info.plural);
    for (const std::string_view line : Split(condition, '\n')) yaml += fmt::format("          {}\n", line);
  }
  return yaml;
}

}  // namespace jobgate
