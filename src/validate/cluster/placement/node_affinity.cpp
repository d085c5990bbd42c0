#include "job/plan/node_selection.h"
#include "validate/cluster/placement/candidate.h"

namespace jobgate::fit {
namespace {

void RequireAnyTerm(const Field& terms, Candidate& candidate) {
  if (candidate.misfit || terms.size() == 0) return;
  TermMatcher matcher(candidate.view.nodes);
  NodeSet any;
  std::optional<Misfit> of_first;
  for (const Field term : terms.items()) {
    Field last;
    NodeSet nodes = candidate.selected;
    if (matcher.Passes(term, nodes, last)) {
      any |= nodes;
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
