#include "kube/selectors.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"

namespace jobgate {

bool Satisfies(std::optional<std::string_view> value, const Field& requirement) {
  const std::string_view operation = requirement["operator"].text();
  if (operation == "Exists" || operation == "DoesNotExist") return value.has_value() == (operation == "Exists");
  if (operation == "Gt" || operation == "Lt") {
    const auto number = ParseWholly<int64_t>(value.value_or(""));
    const auto bound = ParseWholly<int64_t>(requirement["values"].item(0).text());
    return number && bound && (operation == "Gt" ? *number > *bound : *number < *bound);
  }
  bool listed = false;
  for (const Field item : requirement["values"].items()) listed = listed || item.text() == value;
  return listed == (operation == "In");
}

std::optional<bool> MaySelect(const Field& selector, const std::function<LabelValue(std::string_view key)>& find) {
  bool known = true;
  for (const auto [key, wanted] : selector["matchLabels"].members()) {
    const LabelValue label = find(key);
    if (label.known && label.value != wanted.text()) return false;
    known = known && label.known;
  }
  for (const Field requirement : selector["matchExpressions"].items()) {
    const LabelValue label = find(requirement["key"].text());
    if (label.known && !Satisfies(label.value, requirement)) return false;
    known = known && label.known;
  }
  return known ? std::optional(true) : std::nullopt;
}

bool Selects(const Field& selector, const Field& labels) {
  return selector && MaySelect(selector, [&](std::string_view key) { return LabelValue::Of(labels[key]); }) == true;
}

Taint Taint::Read(const Field& taint) {
  return {std::string(taint["key"].text()), std::string(taint["value"].text()), std::string(taint["effect"].text())};
}

std::string Taint::str() const { return fmt::format("{}{}{}:{}", key, value.empty() ? "" : "=", value, effect); }

void Tolerations::Add(const Field& list) {
  for (const Field toleration : list.items()) {
    // Gt and Lt are behind a feature gate, and are taken to pass.
    const bool any_value = !Contains({"", "Equal"}, toleration["operator"].text());
    entries_.emplace(toleration["key"].text(), any_value, any_value ? "" : toleration["value"].text(),
                     toleration["effect"].text());
  }
}

bool Tolerations::Tolerate(const Taint& taint) const {
  for (const std::string_view effect : {std::string_view(taint.effect), std::string_view()}) {
    if (entries_.contains({taint.key, true, "", effect}) ||
        entries_.contains({taint.key, false, taint.value, effect}) || entries_.contains({"", true, "", effect})) {
      return true;
    }
  }
  return false;
}

const Taint* Tolerations::FindUntolerated(const std::vector<Taint>& taints) const {
  const auto found = std::ranges::find_if(taints, [this](const Taint& taint) { return !Tolerate(taint); });
  return found == taints.end() ? nullptr : &*found;
}

}  // namespace jobgate
