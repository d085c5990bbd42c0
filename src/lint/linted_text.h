#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "document/yaml/reader.h"
#include "lint/linter.h"
#include "lint/locator.h"
#include "lint/result.h"
#include "lint/templates/placeholders.h"

namespace jobgate {

// A text that is being linted, which may be a template. Kubernetes objects and the other formats share these steps.
class LintedText {
 public:
  // `parameter_starts` is for the text of a manifest inside another object: see PlaceholderOptions. Borrows `input`
  // and `options`.
  LintedText(std::string text, const Input& input, const LintOptions& options,
             const std::vector<std::string_view>& parameter_starts = {});
  LintedText(const LintedText&) = delete;
  LintedText& operator=(const LintedText&) = delete;

  const Input& input() const { return input_; }
  const LintOptions& options() const { return options_; }
  // Where variables kept it from parsing, they are masked in the text, but not in the documents' values.
  std::string_view text() const { return text_; }
  bool masked() const { return masked_; }
  std::vector<SourceDocument>& documents() { return documents_; }

  // Judges a document with a syntax error. A folder holds all sorts of YAML, so there the error counts only if
  // `is_job`.
  void JudgeBroken(const SourceDocument& document, bool is_job, Locator& locator, Result& result) const;

  struct Job {
    Request request;
    const SourceDocument* document = nullptr;
    Path prefix;  // Where the job is in the document.
    std::vector<std::string_view> parameter_starts;
  };
  // Gives `result` its verdict and findings.
  void Judge(const Job& job, const std::function<Verdict(const Request&)>& review, const Context& context,
             Locator& locator, Result& result) const;

 private:
  bool allows_placeholders() const { return !input_.named || options_.allow_placeholders; }
  void ReadMasked(bool braces_too);

  const Input& input_;
  const LintOptions& options_;
  std::string text_;
  std::vector<SourceDocument> documents_;
  bool masked_ = false;
  bool is_embedded_;
  bool may_hold_variables_;
  std::map<int, SyntaxError> errors_as_written_;  // By the document's line, if the text is masked.
};

// Applies each `# jobgate: ignore RULE[, RULE] -- reason` in `text` to the results of that text. A comment covers its
// own line or, if it stands alone, the next, and what is indented under that line. One that is malformed ignores
// nothing, and draws a warning.
void ApplyIgnoreComments(std::string_view text, const LintOptions& options, std::vector<Result>& results);

// Lints the jobs in `text` that are no Kubernetes objects, once for each of LintOptions::candidates, and takes them and
// their header out of its documents.
std::vector<Result> LintOwnFormats(LintedText& text, const Context& context);

// Piped output of Helm and Kustomize says which file each object came from.

// Reads Kustomize's origin annotation on `object`, or else Helm's `# Source:` comment above its document.
std::optional<RenderedFrom> FindRenderedFrom(const SourceDocument& document, const Field& object);

// Moves each result that has a `rendered_from` to that file, and its findings to their lines there. Helm and Kustomize
// give paths from the chart or the kustomization, which is `folder` or, if that is empty, looked for below the current
// folder. If the file is not found, its path stays as given, and lines count from the start of the rendered document.
void MoveToSourceFiles(const std::string& folder, std::vector<Result>& results);

}  // namespace jobgate
