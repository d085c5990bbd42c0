#pragma once

#include <optional>
#include <string>
#include <vector>

#include "document/source.h"
#include "engine/review.h"

namespace jobgate {

struct LocatedFinding {
  Finding finding;
  Position position;
  // The printable stretch of the source line around it, and where `position` is in that. Empty if it must not be shown.
  std::string excerpt;
  int excerpt_column = 0;
};

// What lint says of one document, or of one item of a List.
struct Result {
  std::string file;
  int line = 1;
  std::string api_version;
  std::string kind;
  std::string namespace_name;
  std::string name;
  std::string candidate;  // The accelerator that a SkyPilot task was judged with, if it was given one.

  std::optional<Decision> decision;      // None if it was skipped.
  std::vector<LocatedFinding> findings;  // In the order of their lines.
  size_t omitted = 0;
  std::string unchecked;  // What was left out, and why.

  // Only with LintOptions::keep_objects.
  Json object;
  Json patch;

  std::string_view verdict() const { return decision ? DecisionName(*decision) : "skipped"; }
  bool failed() const { return decision.value_or(Decision::kAllow) != Decision::kAllow; }
  // "PyTorchJob mnist", printable.
  std::string title() const;
};

struct Tally {
  int64_t allowed = 0;
  int64_t denied = 0;
  int64_t marked_failed = 0;
  int64_t skipped = 0;
  int64_t errors = 0;
  int64_t warnings = 0;

  void Add(const Result& result);
  int64_t judged() const { return allowed + denied + marked_failed; }
  // "2 allowed, 1 denied, 4 skipped; 3 errors, 0 warnings", or that there was no job.
  std::string Line() const;
};

std::string_view SeverityName(Severity severity);

}  // namespace jobgate
