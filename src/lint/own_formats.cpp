#include "lint/own_formats.h"

#include <algorithm>

#include "document/text.h"
#include "kinds/file_format.h"
#include "lint/locator.h"

namespace jobgate {
namespace {

class OwnFormatLinter {
 public:
  OwnFormatLinter(const Kind& kind, const Input& input, std::string_view text, const LintOptions& options,
                  const Context& context)
      : kind_(kind),
        format_(*kind.file_format()),
        input_(input),
        options_(options),
        context_(context),
        locator_(text, format_.dialect()) {}

  void Lint(const FileEntry& entry) {
    if (entry.document.error) return locator_.AttachError(*entry.document.error, Start(entry));
    entry.is_header ? LintHeader(entry) : LintJob(entry);
  }

  std::vector<Result> Take() { return std::move(results_); }

 private:
  // A header runs nothing, so no requirement of a policy applies. What a policy says of built-in rules does.
  void LintHeader(const FileEntry& entry) {
    Verdict verdict = ReviewOf(Json::object(), entry);
    std::erase_if(verdict.findings, [](const Finding& finding) { return !finding.policy.empty(); });
    const bool refused = std::ranges::count(verdict.findings, Severity::kError, &Finding::severity) > 0;
    verdict.decision = refused ? Decision::kDeny : Decision::kAllow;
    verdict.patch = nullptr;
    Finish(std::move(verdict), entry.document, Start(entry));
  }

  void LintJob(const FileEntry& entry) {
    const Document& document = entry.document;
    if (options_.candidates.empty()) Finish(ReviewOf(document.value, entry), document, Start(entry));
    for (const std::string& candidate : options_.candidates) {
      Result& result = Start(entry);
      result.candidate = candidate;
      Finish(ReviewOf(format_.WithCandidate(document.value, candidate), entry), document, result);
    }
  }

  Result& Start(const FileEntry& entry) {
    const Document& document = entry.document;
    return results_.emplace_back(Result{.file = input_.name(),
                                        .line = document.line,
                                        .kind = std::string(entry.kind_name),
                                        .namespace_name = options_.namespace_name,
                                        .name = std::string(Tree(document.value).root()["name"].text()),
                                        .object = options_.keep_objects ? document.value : Json()});
  }

  Verdict ReviewOf(const Json& job, const FileEntry& entry) const {
    return Review({.kind = &kind_,
                   .object = &job,
                   .namespace_name = options_.namespace_name,
                   .user = options_.user,
                   .from_file = true,
                   .reader_findings = entry.findings},
                  options_.settings, context_);
  }

  void Finish(Verdict verdict, const Document& document, Result& result) {
    RecordVerdict(verdict, options_, result);
    locator_.Attach(std::move(verdict.findings), document, {}, result);
    HideSecretsInExcerpts(document.value, result);
  }

  // A report ends up in the log of a CI run.
  void HideSecretsInExcerpts(const Json& job, Result& result) const {
    if (result.findings.empty()) return;
    std::string all;
    for (const LocatedFinding& located : result.findings) all += located.excerpt + '\n';
    all = format_.HideSecrets(std::move(all), job);
    const std::vector<std::string_view> lines = Split(all, '\n');
    for (size_t i = 0; i < result.findings.size(); ++i) result.findings[i].excerpt = lines[i];
  }

  const Kind& kind_;
  const FileFormat& format_;
  const Input& input_;
  const LintOptions& options_;
  const Context& context_;
  Locator locator_;
  std::vector<Result> results_;
};

// Takes out of `documents` those that start within one of `taken`, which is in the text's order.
void DropDocumentsWithin(const std::vector<FileEntry>& taken, std::vector<Document>& documents) {
  std::erase_if(documents, [&](const Document& document) {
    const auto end_of = [](const FileEntry& other) { return other.document.text.data() + other.document.text.size(); };
    const auto around = std::ranges::upper_bound(taken, document.text.data(), {}, end_of);
    return around != taken.end() && around->document.text.data() <= document.text.data();
  });
}

}  // namespace

std::vector<Result> LintOwnFormats(const Input& input, std::string_view text, std::vector<Document>& documents,
                                   const LintOptions& options, const Context& context) {
  for (const Kind* kind : options.settings.catalog->kinds()) {
    const FileFormat* format = kind->file_format();
    const auto recognised = [&](const Document& document) { return format->Recognises(document); };
    if (format == nullptr || std::ranges::none_of(documents, recognised)) continue;
    const std::vector<FileEntry> entries = format->Read(text);
    DropDocumentsWithin(entries, documents);
    OwnFormatLinter linter(*kind, input, text, options, context);
    for (const FileEntry& entry : entries) linter.Lint(entry);
    return linter.Take();
  }
  return {};
}

}  // namespace jobgate
