#include "lint/linted_text.h"

#include <algorithm>

#include "base/masking.h"
#include "base/text.h"
#include "engine/fixed_rules.h"
#include "engine/scope.h"
#include "job/kind/file_format.h"
#include "lint/templates/variables.h"

namespace jobgate {
namespace {

int64_t CountBroken(const std::vector<SourceDocument>& documents) {
  return std::ranges::count_if(documents, [](const SourceDocument& document) { return document.error.has_value(); });
}

void UnmaskFindings(Result& result) {
  for (LocatedFinding& located : result.findings) {
    Unmask(located.excerpt);
    Unmask(located.finding.message);
  }
}

std::vector<std::string> NamesOf(const std::vector<const Policy*>& policies) {
  std::vector<std::string> names;
  names.reserve(policies.size());
  for (const Policy* policy : policies) names.push_back(policy->name);
  return names;
}

}  // namespace

LintedText::LintedText(std::string text, const Input& input, const LintOptions& options,
                       const std::vector<std::string_view>& parameter_starts)
    : input_(input),
      options_(options),
      text_(std::move(text)),
      documents_(ReadDocuments(text_)),
      is_embedded_(!parameter_starts.empty()),
      may_hold_variables_(text_.find('$') != std::string::npos || text_.find("{{") != std::string::npos) {
  // In a folder, a file with bare {{ }} is left out.
  const bool braces_too = Contains(parameter_starts, "{{") || (input.named && options.allow_placeholders);
  const bool may_help = braces_too || (allows_placeholders() && text_.find("${") != std::string::npos);
  if (may_help && CountBroken(documents_) > 0) ReadMasked(braces_too);
}

void LintedText::ReadMasked(bool braces_too) {
  std::string masked = MaskVariables(text_, braces_too);
  if (CountBroken(ReadDocuments(masked)) >= CountBroken(documents_)) return;
  for (SourceDocument& document : documents_) {
    if (document.error) errors_as_written_[document.line] = std::move(*document.error);
  }
  text_ = std::move(masked);
  masked_ = true;
  documents_ = ReadDocuments(text_);
  for (SourceDocument& document : documents_) Unmask(document.value);
}

void LintedText::JudgeBroken(const SourceDocument& document, bool is_job, Locator& locator, Result& result) const {
  if (!document.error) return;
  const bool must_parse = input_.named && !is_embedded_;
  const SyntaxCause cause = CauseOfSyntaxError(document, locator.FirstLineOf(document));
  if (cause != SyntaxCause::kMistake && !must_parse) {
    result.is_template = is_job || cause == SyntaxCause::kBraces;
  } else if (cause == SyntaxCause::kVariable) {
    locator.AttachError({document.error->position, "a placeholder that has not been filled in keeps this from parsing",
                         "fill it in first, as in: envsubst < FILE | jobgate lint -"},
                        result, kPlaceholderRule);
  } else if (must_parse || is_job) {
    locator.AttachError(*document.error, result);
  }
  if (masked_) UnmaskFindings(result);
}

void LintedText::Judge(const Job& job, const std::function<Verdict(const Request&)>& review, const Context& context,
                       Locator& locator, Result& result) const {
  if (options_.only_lists_jobs) return RecordVerdict({}, options_, result);
  const Cell& object = *job.request.object;
  const FileFormat* format = job.request.kind->file_format();
  PlaceholderOptions placeholders{.allowed = allows_placeholders(),
                                  .parameter_starts = job.parameter_starts,
                                  .may_hold_variables = may_hold_variables_,
                                  .has_names = format == nullptr};
  if (format != nullptr) {
    placeholders.is_own = [&](const Path& place, std::string_view variable) {
      return format->OwnsVariable(object, place, VariableName(variable));
    };
  }
  if (options_.settings.policies != nullptr && !options_.settings.policies->policies.empty()) {
    result.policies = NamesOf(Scope(job.request, options_.settings, context).policies());
  }
  placeholders.has_policy = result.policies && !result.policies->empty();

  Request request = job.request;
  const auto review_as = [&](const Cell& filled) {
    request.object = &filled;
    return review(request);
  };
  TemplateVerdict judged = ReviewWithPlaceholders(object, review_as, placeholders);
  const auto as_written = errors_as_written_.find(job.document->line);
  if (as_written != errors_as_written_.end() && judged.variables.empty() && !is_embedded_) {
    // A format's own variables are no excuse for not parsing. In a command, any other must be a placeholder.
    if (format != nullptr) {
      locator.AttachError(as_written->second, result);
      return UnmaskFindings(result);
    }
    std::string line(locator.Line(as_written->second.position.line));
    Unmask(line);
    const std::vector<std::string_view> variables = FindVariables(line);
    judged.variables.assign(variables.begin(), variables.end());
  }
  for (const std::string& variable : judged.variables) result.placeholders.push_back(MaskCredentials(variable));
  RecordVerdict(judged.verdict, options_, result);
  locator.Attach(std::move(judged.verdict.findings), *job.document, job.prefix, result);
  if (!masked_) return;
  UnmaskFindings(result);
  result.editable.reset();
}

}  // namespace jobgate
