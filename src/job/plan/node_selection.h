#pragma once

#include "job/plan/node_index.h"

namespace jobgate::fit {

// Finds the nodes that pass a NodeSelector's terms. One matcher does a bounded amount of work, and past that it takes a
// requirement to pass.
class TermMatcher {
 public:
  // Borrows `index`.
  explicit TermMatcher(const NodeIndex& index) : index_(index) {}

  // Narrows `nodes` to those that pass `term`. If none does, it returns false: `last` is then the requirement that
  // failed, and `nodes` are those that it ruled out.
  bool Passes(const Field& term, NodeSet& nodes, Field& last);
  // Returns those of `among` that pass any of the terms.
  NodeSet Select(const Field& terms, const NodeSet& among);

 private:
  NodeSet Matching(const NodeIndex::Label& label, const Field& requirement, const NodeSet& among);
  NodeSet MatchingLabel(const Field& requirement, const NodeSet& among);

  const NodeIndex& index_;
  size_t steps_ = 0;
};

inline NodeSet SelectNodes(const NodeIndex& index, const Field& terms) {
  return TermMatcher(index).Select(terms, index.all());
}

}  // namespace jobgate::fit
