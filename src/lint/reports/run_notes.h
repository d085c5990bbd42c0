#pragma once

#include <set>
#include <string>
#include <vector>

#include "lint/input/inputs.h"
#include "lint/result.h"

namespace jobgate {

// Gathers what a run did not check, so that it ends with a line about each kind of gap and a green run misleads nobody.
class RunNotes {
 public:
  // `policies` is borrowed, and may be null.
  RunNotes(LeftOut left_out, const PolicySet* policies) : left_out_(std::move(left_out)), policies_(policies) {}

  void AddFile(const std::vector<Result>& results);
  std::vector<Note> Finish() const;

 private:
  void NoteLeftOut(std::vector<Note>& notes) const;
  void NotePolicies(std::vector<Note>& notes) const;

  LeftOut left_out_;
  const PolicySet* policies_;
  Examples other_templates_;
  Examples with_placeholders_;
  Examples unused_ignores_;
  Examples ambiguous_sources_;
  Examples without_policy_;
  std::set<std::string> matched_policies_;
  std::set<std::string> namespaces_;
};

}  // namespace jobgate
