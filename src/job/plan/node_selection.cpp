#include "job/plan/node_selection.h"

namespace jobgate::fit {
namespace {

constexpr size_t kMostTermSteps = 2000;

}  // namespace

bool TermMatcher::Passes(const Field& term, NodeSet& nodes, Field& last) {
  for (const bool by_name : {false, true}) {
    for (const Field requirement : term[by_name ? "matchFields" : "matchExpressions"].items()) {
      last = requirement;
      NodeSet matching = by_name ? Matching(index_.names(), requirement, nodes) : MatchingLabel(requirement, nodes);
      if (matching.empty()) return false;
      nodes = std::move(matching);
    }
  }
  return term["matchExpressions"].size() + term["matchFields"].size() > 0;
}

NodeSet TermMatcher::Select(const Field& terms, const NodeSet& among) {
  NodeSet any;
  for (const Field term : terms.items()) {
    Field last;
    if (NodeSet nodes = among; Passes(term, nodes, last)) any |= nodes;
  }
  return any;
}

NodeSet TermMatcher::MatchingLabel(const Field& requirement, const NodeSet& among) {
  const std::string_view key = requirement["key"].text();
  NodeSet matching = Matching(index_.label(key), requirement, among);
  if (index_.growths().empty()) return matching;
  steps_ += index_.growths().size() + requirement["values"].size();
  if (steps_ > kMostTermSteps) return among;
  matching = matching - index_.to_come();
  for (const NodeIndex::Growth& growth : index_.growths()) {
    if (growth.RangeOf(key).MaySatisfy(requirement) ||
        (key == kHostnameLabel && requirement["operator"].text() == "Exists")) {
      matching |= growth.nodes & among;
    }
  }
  return matching;
}

NodeSet TermMatcher::Matching(const NodeIndex::Label& label, const Field& requirement, const NodeSet& among) {
  const std::string_view operation = requirement["operator"].text();
  if (operation == "Exists") return among & label.nodes;
  if (operation == "DoesNotExist") return among - label.nodes;
  const bool compares = operation == "Gt" || operation == "Lt";
  steps_ += 1 + (compares ? label.by_value.size() : requirement["values"].size());
  if (steps_ > kMostTermSteps) return among;
  NodeSet listed;
  if (compares) {
    for (const auto& [value, nodes] : label.by_value) {
      if (Satisfies(value, requirement)) listed |= nodes;
    }
  } else {
    for (const Field value : requirement["values"].items()) listed |= label.With(value.text());
  }
  return operation == "NotIn" ? among - listed : among & listed;
}

}  // namespace jobgate::fit
