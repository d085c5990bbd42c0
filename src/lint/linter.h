#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/review.h"
#include "lint/input/file_context.h"
#include "lint/input/inputs.h"
#include "lint/result.h"

namespace jobgate {

struct LintOptions {
  Settings settings;
  std::string namespace_name = "default";  // For an object that names none.
  User user;
  bool strict = false;           // A warning denies.
  bool only_lists_jobs = false;  // No job is judged, and each is allowed.
  bool keep_objects = false;
  bool allow_placeholders = false;      // In a named file, as they always are in a folder.
  bool ignore_comments = false;         // Whether `# jobgate: ignore` counts.
  std::string rendered_from;            // The chart or kustomization of piped input; empty to look for it.
  std::vector<std::string> candidates;  // Accelerators, each of which a SkyPilot task is judged with.
  // "apiVersion kind" of each version that a given CRD serves. Such an object is no misspelling.
  std::set<std::string> served;
  // The cluster or snapshot that jobs are meant for; null if there is none.
  std::shared_ptr<const Context> cluster;
};

// Returns a result for each document. An object in the same file wins over one in `others`, and that over one in
// `outer`. Throws Failure if a file that was named cannot be read.
std::vector<Result> LintFile(const Input& input, const LintOptions& options, const Context& outer,
                             const FileIndex* others = nullptr);

// Lints on all cores, and hands over each file's results in the order of `inputs`, one call at a time.
// Returns why some inputs could not be linted, or not by the whole policy.
std::vector<std::string> LintFiles(const Inputs& inputs, const LintOptions& options,
                                   const std::function<void(std::vector<Result>&)>& on_file);

// Puts a verdict into `result`, but for its findings, which a Locator attaches.
void RecordVerdict(const Verdict& verdict, const LintOptions& options, Result& result);

// Makes one CRD replace the built-in schema. Returns how many of its versions are of a known kind. Throws Failure if it
// is malformed. A CRD that takes any field says less than the built-in schema, and replaces it only if `is_given`.
int UseCrd(const Field& crd, Settings& settings, bool is_given = false);

// Makes the CRDs in these files and folders replace the built-in schemas. Throws Failure if one cannot be read, or if
// none is of a kind that jobgate knows.
void UseCrds(const std::vector<std::string>& paths, LintOptions& options);

struct TestOutcome {
  bool has_jobs = false;
  std::vector<std::string> mismatches;
};

// The key is the namespace of the objects that name none. The tests of one run share them.
using FileIndexes = std::map<std::string, FileIndex>;

// Lints a file as its comments say, and compares each job with what they expect:
//   # expect: allow | warn RULE... | deny RULE... | mark-failed RULE...
//   # namespace: NS      # as: USER      # groups: GROUP...      # at: 2026-01-31
// Rules that are listed must be exactly those of the errors, or for `warn` of the warnings. `others` holds the
// runtimes. Throws Failure if the file cannot be read or a comment makes no sense.
TestOutcome TestAgainstComments(const Input& input, const Inputs& others, FileIndexes& indexes, LintOptions options);

}  // namespace jobgate
