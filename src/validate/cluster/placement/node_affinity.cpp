#include "validate/cluster/placement/candidate.h"

namespace jobgate::fit {
namespace {

class TermMatcher {
 public:
  explicit TermMatcher(const NodeIndex& index) : index_(index) {}

  // Narrows `nodes`. If none passes, they are those that were left before `last` ruled them out.
  bool Passes(const Field& term, NodeSet& nodes, Field& last) {
    for (const bool by_name : {false, true}) {
      for (const Field requirement : term[by_name ? "matchFields" : "matchExpressions"].items()) {
        last = requirement;
        NodeSet matching =
            Matching(by_name ? index_.names() : index_.label(requirement["key"].text()), requirement, nodes);
        if (matching.empty()) return false;
        nodes = std::move(matching);
      }
    }
    return term["matchExpressions"].size() + term["matchFields"].size() > 0;
  }

 private:
  NodeSet Matching(const NodeIndex::Label& label, const Field& requirement, const NodeSet& among) {
    const std::string_view operation = requirement["operator"].text();
    if (operation == "Exists") return among & label.nodes;
    if (operation == "DoesNotExist") return among - label.nodes;
    const bool compares = operation == "Gt" || operation == "Lt";
    // Past the budget a constraint is taken to pass.
    steps_ += 1 + (compares ? label.by_value.size() : requirement["values"].size());
    if (steps_ > kMostSteps) return among;
    NodeSet listed;
    if (compares) {
      for (const auto& [value, nodes] : label.by_value) {
        if (Satisfies(value, requirement)) listed = listed | nodes;
      }
    } else {
      for (const Field value : requirement["values"].items()) listed = listed | label.With(value.text());
    }
    return operation == "NotIn" ? among - listed : among & listed;
  }

  static constexpr size_t kMostSteps = 2000;

  const NodeIndex& index_;
  size_t steps_ = 0;
};

void RequireAnyTerm(const Field& terms, Candidate& candidate) {
  if (candidate.misfit || terms.size() == 0) return;
  TermMatcher matcher(candidate.view.nodes);
  NodeSet any;
  std::optional<Misfit> of_first;
  for (const Field term : terms.items()) {
    Field last;
    NodeSet nodes = candidate.selected;
    if (matcher.Passes(term, nodes, last)) {
      any = any | nodes;
    } else if (!of_first && last["key"]) {
      of_first = NoSuchLabel{terms.size() > 1 ? NoSuchLabel::Source::kFirstOfTerms : NoSuchLabel::Source::kPod, last,
                             last["key"].text(), last["values"].item(0).text(), std::move(nodes)};
    } else if (!of_first) {
      of_first = EmptyTerm();
    }
  }
  if (!candidate.Keep(any)) candidate.Reject(of_first.value_or(EmptyTerm()));
}

}  // namespace

void FilterByNodeAffinity(Candidate& candidate) {
  const Field spec = candidate.pod.role->spec;
  for (const auto [key, value] : spec["nodeSelector"].members()) {
    candidate.RequireLabel(NoSuchLabel::Source::kPod, value, key, value.text());
  }
  RequireAnyTerm(NodeSelectorTerms(spec), candidate);
  for (const auto [key, value] : candidate.pod.runtime_class.object["scheduling"]["nodeSelector"].members()) {
    candidate.RequireLabel(NoSuchLabel::Source::kRuntimeClass, spec["runtimeClassName"], key, value.text());
  }
}

}  // namespace jobgate::fit
