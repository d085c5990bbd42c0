#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "document/yaml/reader.h"
#include "document/yaml/syntax.h"
#include "engine/review.h"
#include "job/identity.h"

namespace jobgate {

struct LocatedFinding {
  Finding finding;
  Position position;
  // The printable stretch of the source line around it, and where `position` is in that. Empty if it must not be shown.
  std::string excerpt;
  int excerpt_column = 0;
  Identity identity;
  int rendered_line = 0;  // Its line in piped output, if `position` is in the file that was rendered.
};

// Why a finding does not count in this run. A cluster still acts on it.
struct Suppression {
  enum class By { kComment, kBaseline };

  By by = By::kComment;
  std::string reason;  // The comment's.
};

struct SuppressedFinding {
  LocatedFinding located;
  Suppression suppression;
};

// The file that Helm or Kustomize made an object from, as they name it.
struct RenderedFrom {
  std::string path;
  bool by_helm = false;
  int first_line = 1;         // Of the rendered document.
  bool is_ambiguous = false;  // Several charts or kustomizations have such a file.
};

// Where a document is in its file's text, for editing it.
struct DocumentPlace {
  size_t offset = 0;
  size_t size = 0;
  Dialect dialect = Dialect::kKubectl;
  Path object;  // Where the findings' paths start: a List's item, or the root.
};

// What lint says of one document, of one item of a List, or of one job inside another object.
struct Result {
  std::string file;
  int line = 1;
  std::string api_version;
  std::string kind;
  std::string namespace_name;
  std::string name;
  std::string candidate;  // The accelerator that a SkyPilot task was judged with, if it was given one.
  std::string within;     // "Experiment tune", for a job inside another object. Paths start at that object.

  std::optional<Decision> decision;      // None if it was skipped.
  std::vector<LocatedFinding> findings;  // In the order of their lines.
  std::vector<SuppressedFinding> suppressed;
  size_t omitted = 0;
  std::string unchecked;                  // What was left out, and why.
  std::string unapplied;                  // Why a policy could not be applied, so that the verdict means little.
  std::vector<std::string> placeholders;  // Those whose values are unknown.
  bool is_template = false;               // It was skipped, since it has not been rendered.
  // The names of the policies that match it. None if it was not reviewed, or no policy was given.
  std::optional<std::vector<std::string>> policies;
  std::vector<int> unused_ignores;  // The lines of ignore comments that match no finding.

  std::optional<RenderedFrom> rendered_from;
  std::optional<DocumentPlace> editable;  // None if its findings' edits cannot be made.

  // These two are set only with LintOptions::keep_objects.
  Json object;
  Json patch;

  std::string_view verdict() const { return decision ? DecisionName(*decision) : "skipped"; }
  bool judged() const { return decision.has_value(); }
  bool failed() const { return decision.value_or(Decision::kAllow) != Decision::kAllow; }
  // Returns the likes of "PyTorchJob mnist", as printable text.
  std::string title() const;

  // These two update the verdict. With `strict`, a warning denies.
  void AddWarning(LocatedFinding warning, bool strict);
  // Moves to `suppressed` each finding for which `why` has an answer.
  void Suppress(bool strict, const std::function<std::optional<Suppression>(const LocatedFinding&)>& why);
  void SortFindings();
};

// One line about a whole run.
struct Note {
  std::string text;
  bool is_warning = false;  // The run may be green by mistake.
};

struct Tally {
  struct OfRule {
    int64_t errors = 0;
    int64_t warnings = 0;
  };

  int64_t allowed = 0;
  int64_t denied = 0;
  int64_t marked_failed = 0;
  int64_t skipped = 0;
  int64_t errors = 0;
  int64_t warnings = 0;
  int64_t with_edits = 0;
  int64_t ignored = 0;            // By a comment.
  int64_t known = 0;              // To the baseline.
  std::optional<int64_t> mended;  // The baseline's findings that are gone; none with no baseline.
  std::map<std::string, OfRule> rules;
  std::vector<Note> notes;

  void Add(const Result& result);
  int64_t judged() const { return allowed + denied + marked_failed; }
  // Writes "2 allowed, 1 denied, 4 skipped; 3 errors, 0 warnings", or that there was no job.
  std::string Line() const;
};

std::string_view SeverityName(Severity severity);

}  // namespace jobgate
