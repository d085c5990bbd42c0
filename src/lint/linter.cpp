#include "lint/linter.h"

#include <algorithm>

#include "document/failure.h"
#include "document/text.h"
#include "engine/catalog.h"
#include "engine/own_rules.h"
#include "lint/file_context.h"
#include "lint/locator.h"
#include "lint/near_miss.h"
#include "lint/objects.h"
#include "lint/own_formats.h"
#include "workload/size.h"

namespace jobgate {
namespace {

std::vector<Finding> RepeatedKeysUnder(const Document& document, const Path& prefix) {
  std::vector<Finding> findings;
  for (const RepeatedKey& key : document.repeated_keys) {
    if (!key.path.StartsWith(prefix)) continue;
    const auto& steps = key.path.steps();
    if (key.path == Path{"apiVersion"}) {
      return {{.rule = std::string(kRepeatedKeyRule.id),
               .severity = Severity::kWarning,
               .path = key.path,
               .message =
                   fmt::format("apiVersion is on line {} and again on line {}, so the second object replaces the first",
                               key.first.line, key.second.line),
               .fix = fmt::format("put a line with --- above line {}", key.second.line)}};
    }
    findings.push_back(
        {.rule = std::string(kRepeatedKeyRule.id),
         .severity = Severity::kWarning,
         .path = Path(std::vector<Path::Step>(steps.begin() + std::ssize(prefix.steps()), steps.end())),
         .message = fmt::format("{} is on line {} and again on line {}, and only the last counts",
                                Quote(std::get<std::string>(steps.back())), key.first.line, key.second.line),
         .fix = "merge the two, or remove one"});
  }
  return findings;
}

// The items of a PyTorchJobList need not say what they are.
void TakeKindFromList(const Document& list, Result& item) {
  const Tree tree(list.value);
  const std::string_view kind = tree.root()["kind"].text();
  item.api_version = tree.root()["apiVersion"].text();
  item.kind = kind.substr(0, kind.rfind("List"));
}

class FileLinter {
 public:
  FileLinter(const Input& input, std::string_view text, const LintOptions& options, FileContext& neighbours)
      : input_(input),
        options_(options),
        neighbours_(neighbours),
        own_index_({&input, 1}, options.namespace_name, *options.settings.catalog),
        context_(own_index_, input, neighbours),
        locator_(text, Dialect::kKubectl) {}

  void Lint(const Document& document) {
    if (document.error) {
      Result& result = results_.emplace_back(Result{.file = input_.name(), .line = document.line});
      // A folder holds all sorts of YAML, and templates of it.
      if (input_.named || MentionsKnownKind(*options_.settings.catalog, document.text))
        locator_.AttachError(*document.error, result);
      return;
    }
    const Tree tree(document.value);
    ForEachObject(tree.root(), [&](const Node& object) { LintObject(document, object); });
  }

  std::vector<Result> Take() { return std::move(results_); }

 private:
  void LintObject(const Document& document, const Node& object) {
    const Path prefix = object.path();
    const Node metadata = object["metadata"];
    Result& result =
        results_.emplace_back(Result{.file = input_.name(),
                                     .line = prefix.empty() ? document.line : locator_.Find(document, prefix).line,
                                     .api_version = std::string(object["apiVersion"].text()),
                                     .kind = std::string(object["kind"].text()),
                                     .namespace_name = std::string(metadata["namespace"].text()),
                                     .name = std::string(metadata[metadata["name"] ? "name" : "generateName"].text())});
    if (options_.keep_objects) result.object = object.json();
    if (!prefix.empty() && result.api_version.empty() && result.kind.empty()) TakeKindFromList(document, result);

    const Kind* kind = options_.settings.catalog->Find(result.api_version, result.kind);
    if (kind == nullptr) return LintUnknown(document, object, result);
    if (result.namespace_name.empty() && kind->info().namespaced) result.namespace_name = options_.namespace_name;
    if (CountValues(object.json()) > kMaxValues || HasTooManyRoles(object)) {
      return locator_.AttachError(
          {{result.line, 1},
           fmt::format("the object holds more than {} values, or more than {} roles or tasks", kMaxValues, kMaxRoles),
           "split the job, or move its data to a file"},
          result);
    }
    Verdict verdict = StrictestReview({.kind = kind,
                                       .object = &object.json(),
                                       .namespace_name = result.namespace_name,
                                       .user = options_.user,
                                       .from_file = true,
                                       .reader_findings = RepeatedKeysUnder(document, prefix)});
    RecordVerdict(verdict, options_, result);
    locator_.Attach(std::move(verdict.findings), document, prefix, result);
  }

  // Where files are equally near and disagree, either may be the one that is applied last.
  Verdict StrictestReview(const Request& request) {
    constexpr size_t kMostTries = 16;
    std::optional<Verdict> strictest;
    for (size_t choice = 0, ties = 1; choice < std::min(ties, kMostTries); ++choice) {
      neighbours_.BreakTies(choice);
      Verdict verdict = Review(request, options_.settings, context_);
      const FileContext::Rivalry rivalry = neighbours_.TakeRivalry();
      ties = std::max(ties, rivalry.ties);
      for (const std::string& note : rivalry.notes) verdict.unchecked += (verdict.unchecked.empty() ? "" : "; ") + note;
      const auto strictness = [](const Verdict& one) { return std::pair(one.decision, one.findings.size()); };
      if (!strictest || strictness(verdict) > strictness(*strictest)) strictest = std::move(verdict);
    }
    return std::move(strictest).value_or(Verdict());
  }

  void LintUnknown(const Document& document, const Node& object, Result& result) {
    if (options_.served.contains(result.api_version + " " + result.kind)) {
      result.unchecked = "jobgate has no rules for this version";
    } else if (std::optional<Finding> near_miss = FindNearMiss(*options_.settings.catalog, object)) {
      result.decision = Decision::kDeny;
      locator_.Attach({std::move(*near_miss)}, document, object.path(), result);
    }
  }

  const Input& input_;
  const LintOptions& options_;
  FileContext& neighbours_;
  FileIndex own_index_;
  FileContext context_;
  Locator locator_;
  std::vector<Result> results_;
};

}  // namespace

void RecordVerdict(const Verdict& verdict, const LintOptions& options, Result& result) {
  const auto is_shown = [](const Finding& finding) { return finding.action != Action::kAudit; };
  const bool too_strict =
      options.strict && verdict.decision == Decision::kAllow && std::ranges::any_of(verdict.findings, is_shown);
  result.decision = too_strict ? Decision::kDeny : verdict.decision;
  result.omitted = verdict.omitted;
  result.unchecked = Printable(verdict.unchecked);
  if (options.keep_objects) result.patch = verdict.patch.is_null() ? Json::array() : verdict.patch;
}

std::vector<Result> LintFile(const Input& input, const LintOptions& options, const Context& outer,
                             const FileIndex* others) {
  const std::string text = input.Read();
  const FileIndex none({}, {}, *options.settings.catalog);
  FileContext context(others != nullptr ? *others : none, input, outer);
  FileLinter linter(input, text, options, context);
  std::vector<Document> documents = ReadDocuments(text);
  std::vector<Result> tasks = LintOwnFormats(input, text, documents, options, context);
  for (const Document& document : documents) linter.Lint(document);
  std::vector<Result> results = linter.Take();
  if (tasks.empty()) return results;
  std::ranges::move(tasks, std::back_inserter(results));
  std::ranges::stable_sort(results, {}, &Result::line);
  return results;
}

}  // namespace jobgate
