#include "lint/sky_tasks.h"

#include <algorithm>
#include <map>

#include "document/text.h"
#include "kinds/skypilot/candidates.h"
#include "kinds/skypilot/file_rules.h"
#include "kinds/skypilot/recognise.h"
#include "kinds/skypilot/secrets.h"
#include "kinds/skypilot/skypilot.h"
#include "lint/locator.h"

namespace jobgate {
namespace {

bool HoldsSkyTask(const Document& document) {
  return document.error ? skypilot::ResemblesTask(document.text) : skypilot::IsTask(document.value);
}

// A report ends up in the log of a CI run.
void HideSecretsInExcerpts(const Json& task, Result& result) {
  if (result.findings.empty()) return;
  std::string all;
  for (const LocatedFinding& located : result.findings) all += located.excerpt + '\n';
  all = skypilot::HideSecrets(std::move(all), task);
  const std::vector<std::string_view> lines = Split(all, '\n');
  for (size_t i = 0; i < result.findings.size(); ++i) result.findings[i].excerpt = lines[i];
}

class SkyFileLinter {
 public:
  SkyFileLinter(const Input& input, std::string_view text, const LintOptions& options, const Context& context)
      : input_(input), options_(options), context_(context), locator_(text, Dialect::kPyYaml) {}

  void LintBroken(const Document& document) { locator_.AttachError(*document.error, Start(document, "SkyTask")); }

  // A header runs nothing, so no requirement of a policy applies. What a policy says of built-in rules does.
  void LintHeader(const Document& document, Findings found) {
    Verdict verdict = Judge(Json::object(), found.Take());
    std::erase_if(verdict.findings, [](const Finding& finding) { return !finding.policy.empty(); });
    const bool refused = std::ranges::count(verdict.findings, Severity::kError, &Finding::severity) > 0;
    verdict.decision = refused ? Decision::kDeny : Decision::kAllow;
    verdict.patch = nullptr;
    Finish(std::move(verdict), document, Start(document, "SkyPipeline"));
  }

  void LintTask(const Document& document, Findings found) {
    const std::vector<Finding> of_text = found.Take();
    if (options_.candidates.empty()) Finish(Judge(document.value, of_text), document, Start(document, "SkyTask"));
    for (const std::string& candidate : options_.candidates) {
      Result& result = Start(document, "SkyTask");
      result.candidate = candidate;
      Finish(Judge(skypilot::WithCandidate(document.value, candidate), of_text), document, result);
    }
  }

  std::vector<Result> Take() { return std::move(results_); }

 private:
  Result& Start(const Document& document, const char* kind) {
    return results_.emplace_back(Result{.file = input_.name(),
                                        .line = document.line,
                                        .kind = kind,
                                        .namespace_name = options_.namespace_name,
                                        .name = std::string(Tree(document.value).root()["name"].text()),
                                        .object = options_.keep_objects ? document.value : Json()});
  }

  Verdict Judge(const Json& task, std::vector<Finding> of_text) const {
    return Review({.kind = &SkyTaskKind(),
                   .object = &task,
                   .namespace_name = options_.namespace_name,
                   .user = options_.user,
                   .from_file = true,
                   .reader_findings = std::move(of_text)},
                  options_.settings, context_);
  }

  void Finish(Verdict verdict, const Document& document, Result& result) {
    RecordVerdict(verdict, options_, result);
    locator_.Attach(std::move(verdict.findings), document, {}, result);
    HideSecretsInExcerpts(document.value, result);
  }

  const Input& input_;
  const LintOptions& options_;
  const Context& context_;
  Locator locator_;
  std::vector<Result> results_;
};

// Takes out of `documents` those that start within one of `taken`, which is in the text's order.
void DropDocumentsWithin(const std::vector<Document>& taken, std::vector<Document>& documents) {
  std::erase_if(documents, [&](const Document& document) {
    const auto end_of = [](const Document& other) { return other.text.data() + other.text.size(); };
    const auto around = std::ranges::upper_bound(taken, document.text.data(), {}, end_of);
    return around != taken.end() && around->text.data() <= document.text.data();
  });
}

}  // namespace

std::vector<Result> LintSkyTasks(const Input& input, std::string_view text, std::vector<Document>& documents,
                                 const LintOptions& options, const Context& context) {
  if (std::ranges::none_of(documents, HoldsSkyTask)) return {};
  std::vector<Document> own = ReadDocuments(text, {.dialect = Dialect::kPyYaml, .positions = true});
  const bool has_header = own.size() > 1 && skypilot::IsHeader(own.front().value);
  const char* const header_text = has_header ? own.front().text.data() : nullptr;
  std::erase_if(own, [&](const Document& document) {
    if (document.error) return document.text.find("apiVersion") != std::string_view::npos;
    return document.text.data() != header_text && !skypilot::MayBeTask(document.value);
  });
  DropDocumentsWithin(own, documents);

  const size_t first_task = has_header ? 1 : 0;
  std::vector<const Json*> tasks;
  for (size_t i = first_task; i < own.size(); ++i) tasks.push_back(&own[i].value);
  const skypilot::Pipeline pipeline(has_header ? &own.front().value : nullptr, std::move(tasks));

  SkyFileLinter linter(input, text, options, context);
  for (size_t i = 0; i < own.size(); ++i) {
    Findings found;
    skypilot::CheckSpelling(own[i], found);
    if (own[i].error) {
      linter.LintBroken(own[i]);
    } else if (i < first_task) {
      pipeline.CheckHeader(found);
      linter.LintHeader(own[i], std::move(found));
    } else {
      pipeline.CheckMember(i - first_task, found);
      linter.LintTask(own[i], std::move(found));
    }
  }
  return linter.Take();
}

}  // namespace jobgate
