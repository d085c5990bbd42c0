#include "policy/requirements.h"

#include "base/text.h"

namespace jobgate {

const std::vector<const Requirement*>& AllRequirements() {
  static const std::vector<const Requirement*> kAll = [] {
    std::vector<const Requirement*> all;
    for (const auto table : {LimitRequirements(), PodRequirements(), ObjectRequirements()}) {
      for (const Requirement& requirement : table) all.push_back(&requirement);
    }
    return all;
  }();
  return kAll;
}

std::string ListChoices(const std::vector<std::string>& choices) {
  return ListOf(std::vector<std::string_view>(choices.begin(), choices.end()));
}

}  // namespace jobgate
