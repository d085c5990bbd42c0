#include "validate/identity.h"

#include "document/budget.h"
#include "document/text.h"

namespace jobgate {

std::string Fingerprint(const Json& value) {
  constexpr size_t kLongest = 256;
  std::string text = DumpJson(value);
  Budget::Spend(text.size());
  return text.size() <= kLongest ? text : fmt::format("#{}-{:016x}", text.size(), HashText(text));
}

Identity IdentityOf(const Finding& finding, const Json& object) {
  Identity identity{.rule = finding.rule, .policy = finding.policy, .place = finding.subject};
  if (!finding.subject.empty()) return identity;
  const Tree tree(object);
  Node at = tree.root();
  for (const Path::Step& step : finding.path.steps()) {
    if (const auto* key = std::get_if<std::string>(&step)) {
      at = at[std::string_view(*key)];
      identity.place += (identity.place.empty() ? "" : ".") + *key;
    } else {
      at = at.item(std::get<size_t>(step));
      identity.place += fmt::format("[{}]", at["name"].is_string() ? Fingerprint(at["name"].json()) : "");
    }
  }
  if (at && !at.json().is_structured() && !finding.magnitude && !finding.about_secret)
    identity.value = Fingerprint(at.json());
  if (!finding.detail.empty()) identity.value += (identity.value.empty() ? "" : " ") + finding.detail;
  return identity;
}

}  // namespace jobgate
