#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/review.h"

// A placeholder is a variable, such as ${NODES}, where a name, a number or a quantity belongs. In a command, a
// variable's value or an annotation the same text is only text.
namespace jobgate {

struct PlaceholderOptions {
  bool allowed = false;  // If not, each is an error, since kubectl would send it as it is.
  // How the variables start that the job's own wrapper fills in. These are always allowed.
  std::vector<std::string_view> parameter_starts;
  bool may_hold_variables = true;  // False spares a search.
  bool has_names = true;           // The job is a Kubernetes object, whose keys say where a name belongs.
  bool has_policy = true;          // Without one, no values need to be tried.
  // Whether the job's own format gives this variable its meaning. May be empty.
  std::function<bool(const Path& place, std::string_view variable)> is_own;
};

struct TemplateVerdict {
  Verdict verdict;
  std::vector<std::string> variables;  // The placeholders that were allowed, sorted.
};

using Reviewer = std::function<Verdict(const Cell& object)>;

// Reviews `object` with the value of each placeholder unknown. A finding stands only if it holds whatever the values
// are. The verdict's `unchecked`, and a warning, name the rules of a policy that depend on them.
TemplateVerdict ReviewWithPlaceholders(const Cell& object, const Reviewer& review, const PlaceholderOptions& options);

}  // namespace jobgate
