#include "lint/linted_text.h"

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "engine/judge.h"
#include "engine/scope.h"
#include "job/kind/file_format.h"
#include "lint/locator.h"
#include "lint/templates/variables.h"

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

  // `entries` are all of the file's.
  void Lint(const FileEntry& entry, std::span<const FileEntry> entries) {
    if (entry.document.error) return text_.JudgeBroken(entry.document, true, locator_, Start(entry));
    if (entry.is_header) return LintHeader(entry, entries);
    LintJob(entry);
  }

  std::vector<Result> Take() { return std::move(results_); }

 private:
  // A header runs nothing, so a policy's requirements apply only to a group's sums. The actions that a policy gives to
  // built-in rules still apply.
  void LintHeader(const FileEntry& entry, std::span<const FileEntry> entries) {
    const Cell no_job(Cell::Type::kObject);
    Verdict verdict = Review(RequestFor(no_job, entry), options_.settings, context_);
    std::erase_if(verdict.findings, [](const Finding& finding) { return !finding.policy.empty(); });
    if (!entry.group_key.empty()) {
      if (options_.candidates.empty()) LimitGroup(entry, entries, {}, verdict);
      for (const std::string& candidate : options_.candidates) LimitGroup(entry, entries, candidate, verdict);
    }
    const bool refused = std::ranges::count(verdict.findings, Severity::kError, &Finding::severity) > 0;
    verdict.decision = refused ? Decision::kDeny : Decision::kAllow;
    verdict.patch = {};
    Result& result = Start(entry);
    RecordVerdict(verdict, options_, result);
    locator_.Attach(std::move(verdict.findings), entry.document, {}, result);
    result.editable.reset();
  }

  // The jobs of a group hold their resources at the same time, so the limits of one job hold for their sum.
  void LimitGroup(const FileEntry& header, std::span<const FileEntry> entries, const std::string& candidate,
                  Verdict& verdict) const {
    const Tree tree(header.document.value);
    Workload group(tree.root(), namespace_name_, context_);
    std::deque<Workload> members;
    for (const FileEntry& entry : entries) {
      if (entry.is_header || entry.document.error) continue;
      const Document& job = entry.document.value;
      const Field root = group.derived
                             .emplace_back(std::make_shared<const Tree>(
                                 candidate.empty() ? job : WithCandidate(*job, candidate), Derivation()))
                             ->root();
      const Workload& member = members.emplace_back(kind_.Read(root, namespace_name_, context_));
      for (const Role& role : member.roles) {
        group.roles.emplace_back(role).name = member.name.empty() ? role.name : member.name;
      }
    }
    if (members.size() < 2) return;
    const Request request = RequestFor(*header.document.value, header);
    const Scope scope(request, options_.settings, context_);
    std::vector<Finding> sums = jobgate::Judge(request, options_.settings, scope).SizeOnly(group).findings;
    std::erase_if(sums, [](const Finding& finding) {
      return !finding.magnitude || !Contains({"policy/replicas", "policy/gpus", "policy/resources"}, finding.rule);
    });
    KeepTightestCaps(scope, sums);
    AddPolicyRemarks(scope, sums);
    for (Finding& finding : sums) {
      finding.path = Path() / header.group_key;
      finding.message = fmt::format("the jobs of the group run at once{}{}: {}", candidate.empty() ? "" : ", on ",
                                    Printable(candidate), finding.message);
      verdict.findings.push_back(std::move(finding));
    }
  }

  Document WithCandidate(const Cell& job, const std::string& candidate) const {
    return MakeDocument(format_.WithCandidate(job.ToJson(), candidate));
  }

  void LintJob(const FileEntry& entry) {
    const SourceDocument& document = entry.document;
    if (options_.candidates.empty()) Judge(*document.value, entry, Start(entry));
    for (const std::string& candidate : options_.candidates) {
      Result& result = Start(entry);
      result.candidate = candidate;
      Judge(*WithCandidate(*document.value, candidate), entry, result);
    }
  }

  Result& Start(const FileEntry& entry) {
    const SourceDocument& document = entry.document;
    return results_.emplace_back(Result{.file = text_.input().name(),
                                        .line = document.line,
                                        .kind = std::string(entry.kind_name),
                                        .namespace_name = namespace_name_,
                                        .name = std::string(Tree(document.value).root()["name"].text()),
                                        .object = options_.keep_objects ? document.value->ToJson() : Json()});
  }

  Request RequestFor(const Cell& job, const FileEntry& entry) const {
    return {.kind = &kind_,
            .object = &job,
            .namespace_name = namespace_name_,
            .user = options_.user,
            .from_file = true,
            .reader_findings = entry.findings};
  }

  void Judge(const Cell& job, const FileEntry& entry, Result& result) {
    const auto review = [this](const Request& request) { return Review(request, options_.settings, context_); };
    text_.Judge({RequestFor(job, entry), &entry.document}, review, context_, locator_, result);
    HideSecrets(*entry.document.value, result);
  }

  // A report ends up in the log of a CI run.
  void HideSecrets(const Cell& job, Result& result) const {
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
void DropDocumentsWithin(const std::vector<FileEntry>& taken, std::vector<SourceDocument>& documents) {
  std::erase_if(documents, [&](const SourceDocument& document) {
    const auto end_of = [](const FileEntry& other) { return other.document.text.data() + other.document.text.size(); };
    const auto around = std::ranges::upper_bound(taken, document.text.data(), {}, end_of);
    return around != taken.end() && around->document.text.data() <= document.text.data();
  });
}

}  // namespace

std::vector<Result> LintOwnFormats(LintedText& text, const Context& context) {
  std::vector<SourceDocument>& documents = text.documents();
  for (const Kind* kind : text.options().settings.catalog->kinds()) {
    const FileFormat* format = kind->file_format();
    const auto recognised = [&](const SourceDocument& document) { return format->Recognises(document); };
    if (format == nullptr || std::ranges::none_of(documents, recognised)) continue;
    std::vector<FileEntry> entries = format->Read(text.text());
    for (FileEntry& entry : entries) {
      if (text.masked()) Unmask(entry.document.value);
    }
    DropDocumentsWithin(entries, documents);
    OwnFormatLinter linter(*kind, text, context);
    for (const FileEntry& entry : entries) linter.Lint(entry, entries);
    return linter.Take();
  }
  return {};
}

}  // namespace jobgate
