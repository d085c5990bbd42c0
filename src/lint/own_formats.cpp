#include "lint/own_formats.h"

#include <algorithm>

#include "document/text.h"
#include "kinds/file_format.h"
#include "lint/locator.h"
#include "lint/variables.h"

namespace jobgate {
namespace {

class OwnFormatLinter {
 public:
  OwnFormatLinter(const Kind& kind, const LintedText& text, const Context& context)
      : kind_(kind),
        format_(*kind.file_format()),
        text_(text),
        options_(text.options()),
        namespace_name_(text.input().NamespaceOr(options_.namespace_name)),
        context_(context),
        locator_(text.text(), format_.dialect()) {}

  void Lint(const FileEntry& entry) {
    if (entry.document.error) return text_.JudgeBroken(entry.document, true, locator_, Start(entry));
    entry.is_header ? LintHeader(entry) : LintJob(entry);
  }

  std::vector<Result> Take() { return std::move(results_); }

 private:
  // A header runs nothing, so no requirement of a policy applies. What a policy says of built-in rules does.
  void LintHeader(const FileEntry& entry) {
    const Json no_job = Json::object();
    Verdict verdict = Review(RequestFor(no_job, entry), options_.settings, context_);
    std::erase_if(verdict.findings, [](const Finding& finding) { return !finding.policy.empty(); });
    const bool refused = std::ranges::count(verdict.findings, Severity::kError, &Finding::severity) > 0;
    verdict.decision = refused ? Decision::kDeny : Decision::kAllow;
    verdict.patch = nullptr;
    Result& result = Start(entry);
    RecordVerdict(verdict, options_, result);
    locator_.Attach(std::move(verdict.findings), entry.document, {}, result);
    result.editable.reset();
  }

  void LintJob(const FileEntry& entry) {
    const Document& document = entry.document;
    if (options_.candidates.empty()) Judge(document.value, entry, Start(entry));
    for (const std::string& candidate : options_.candidates) {
      Result& result = Start(entry);
      result.candidate = candidate;
      Judge(format_.WithCandidate(document.value, candidate), entry, result);
    }
  }

  Result& Start(const FileEntry& entry) {
    const Document& document = entry.document;
    return results_.emplace_back(Result{.file = text_.input().name(),
                                        .line = document.line,
                                        .kind = std::string(entry.kind_name),
                                        .namespace_name = namespace_name_,
                                        .name = std::string(Tree(document.value).root()["name"].text()),
                                        .object = options_.keep_objects ? document.value : Json()});
  }

  Request RequestFor(const Json& job, const FileEntry& entry) const {
    return {.kind = &kind_,
            .object = &job,
            .namespace_name = namespace_name_,
            .user = options_.user,
            .from_file = true,
            .reader_findings = entry.findings};
  }

  void Judge(const Json& job, const FileEntry& entry, Result& result) {
    const auto review = [this](const Request& request) { return Review(request, options_.settings, context_); };
    text_.Judge({RequestFor(job, entry), &entry.document}, review, context_, locator_, result);
    HideSecrets(entry.document.value, result);
  }

  // A report ends up in the log of a CI run.
  void HideSecrets(const Json& job, Result& result) const {
    if (result.findings.empty()) return;
    const KnownCredentials credentials = format_.CredentialsOf(job);
    for (LocatedFinding& located : result.findings) {
      if (credentials.Mask(located.excerpt) != located.excerpt) located.excerpt.clear();
      located.finding.message = credentials.Mask(located.finding.message);
      located.finding.fix = credentials.Mask(located.finding.fix);
    }
  }

  const Kind& kind_;
  const FileFormat& format_;
  const LintedText& text_;
  const LintOptions& options_;
  const std::string namespace_name_;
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

std::vector<Result> LintOwnFormats(LintedText& text, const Context& context) {
  std::vector<Document>& documents = text.documents();
  for (const Kind* kind : text.options().settings.catalog->kinds()) {
    const FileFormat* format = kind->file_format();
    const auto recognised = [&](const Document& document) { return format->Recognises(document); };
    if (format == nullptr || std::ranges::none_of(documents, recognised)) continue;
    std::vector<FileEntry> entries = format->Read(text.text());
    for (FileEntry& entry : entries) {
      if (text.masked()) Unmask(entry.document.value);
    }
    DropDocumentsWithin(entries, documents);
    OwnFormatLinter linter(*kind, text, context);
    for (const FileEntry& entry : entries) linter.Lint(entry);
    return linter.Take();
  }
  return {};
}

}  // namespace jobgate
