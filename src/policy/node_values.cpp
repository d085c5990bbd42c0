#include "policy/job_model.h"

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "kube/selectors.h"

namespace jobgate {
namespace {

using LabelValues = std::map<std::string_view, std::set<std::string_view>>;

std::set<std::string_view> ValuesOf(const Field& requirement) {
  std::set<std::string_view> values;
  for (const Field value : requirement["values"].items()) values.insert(value.text());
  return values;
}

// For each label that the term lists values of, those that all its requirements allow.
LabelValues ValuesOfTerm(const Field& term) {
  LabelValues allowed;
  for (const Field requirement : term["matchExpressions"].items()) {
    if (requirement["operator"].text() != "In") continue;
    const std::set<std::string_view> values = ValuesOf(requirement);
    const auto entry = allowed.try_emplace(requirement["key"].text(), values).first;
    std::erase_if(entry->second, [&](std::string_view value) { return !values.contains(value); });
  }
  for (const Field requirement : term["matchExpressions"].items()) {
    const auto entry = allowed.find(requirement["key"].text());
    if (entry == allowed.end()) continue;
    if (requirement["operator"].text() == "DoesNotExist") entry->second.clear();
    if (requirement["operator"].text() != "NotIn") continue;
    for (const Field value : requirement["values"].items()) entry->second.erase(value.text());
  }
  return allowed;
}

}  // namespace

Json AllowedNodeValues(const Field& pod_spec) {
  const Field terms = NodeSelectorTerms(pod_spec);
  LabelValues named;
  std::map<std::string_view, size_t> naming_terms;
  for (const Field term : terms.items()) {
    for (const auto& [label, values] : ValuesOfTerm(term)) {
      named[label].insert(values.begin(), values.end());
      ++naming_terms[label];
    }
  }
  Json allowed = Json::object();
  for (const auto& [label, values] : named) {
    Json& list = allowed[std::string(label)] = values;
    if (naming_terms[label] < terms.size()) list.push_back("*");
  }
  for (const auto [label, value] : pod_spec["nodeSelector"].members()) {
    const bool ruled_out =
        terms.size() > 0 && naming_terms[label] == terms.size() && !named[label].contains(value.text());
    allowed[std::string(label)] = ruled_out ? Json::array() : Json::array({value.text()});
  }
  return allowed;
}

}  // namespace jobgate
