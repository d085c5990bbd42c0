#include "lint/linter.h"

#include <algorithm>

#include "base/failure.h"
#include "base/text.h"
#include "engine/catalog.h"
#include "lint/input/file_context.h"

namespace jobgate {
namespace {

using WordList = std::vector<std::string>;

class FixedClock : public EmptyContext {
 public:
  explicit FixedClock(Time now) : now_(now) {}
  Time Now() const override { return now_; }

 private:
  Time now_;
};

// Returns the words of the first "# key:" line.
WordList CommentOf(std::string_view text, std::string_view key) {
  const std::string start = fmt::format("# {}:", key);
  WordList words;
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.starts_with(start)) continue;
    for (const std::string_view word : Split(Trim(line.substr(start.size())), ' ')) {
      if (!word.empty()) words.emplace_back(word.ends_with(',') ? word.substr(0, word.size() - 1) : word);
    }
    break;
  }
  return words;
}

Time TimeOfTest(const Input& input, const WordList& at) {
  if (at.empty()) return CurrentTime();
  if (const auto time = ParseTime(at[0].find('T') == std::string::npos ? at[0] + "T00:00:00Z" : at[0])) return *time;
  throw Failure(fmt::format("{}: {} is not a date; write it as 2026-01-31", Printable(input.name()), Quote(at[0])));
}

// Returns the verdict and the rules in the form of an `expect` comment.
WordList OutcomeOf(const Result& result) {
  std::set<std::string> errors;
  std::set<std::string> warnings;
  for (const LocatedFinding& located : result.findings) {
    (located.finding.severity == Severity::kError ? errors : warnings).insert(located.finding.rule);
  }
  const std::set<std::string>& rules = result.failed() ? errors : warnings;
  WordList words = {result.failed() || rules.empty() ? std::string(result.verdict()) : "warn"};
  words.insert(words.end(), rules.begin(), rules.end());
  return words;
}

bool Meets(const WordList& outcome, const WordList& expected) {
  if (expected.size() > 1) return outcome == expected;
  return outcome[0] == expected[0] || (expected[0] == "allow" && outcome[0] == "warn");
}

}  // namespace

TestOutcome TestAgainstComments(const Input& input, const Inputs& others, FileIndexes& indexes, LintOptions options) {
  constexpr std::string_view kVerdicts[] = {"allow", "warn", "deny", "mark-failed"};
  const std::string text = input.Read();
  WordList expected = CommentOf(text, "expect");
  if (!expected.empty() && !Contains(kVerdicts, expected[0])) {
    throw Failure(fmt::format("{}: cannot expect {}; {}", Printable(input.name()), Quote(expected[0]),
                              SuggestOneOf(expected[0], kVerdicts)));
  }
  if (!expected.empty()) std::sort(expected.begin() + 1, expected.end());
  if (const WordList namespace_name = CommentOf(text, "namespace"); !namespace_name.empty())
    options.namespace_name = namespace_name[0];
  if (text.find("# namespace-labels:") != std::string::npos)
    options.settings.namespace_labels = ReadLabelPairs(CommentOf(text, "namespace-labels"));
  options.user = {.name = Join(CommentOf(text, "as"), " "), .groups = CommentOf(text, "groups")};
  const FixedClock clock(TimeOfTest(input, CommentOf(text, "at")));
  const FileIndex& index =
      indexes.try_emplace(options.namespace_name, others.files, options.namespace_name, *options.settings.catalog)
          .first->second;

  std::vector<Result> results = LintFile(input, options, clock, &index);
  std::erase_if(results, [](const Result& result) { return !result.decision; });
  const auto is_runtime = [&](const Result& result) {
    const Kind* kind = options.settings.catalog->Find(result.api_version, result.kind);
    return kind != nullptr && !kind->info().is_job;
  };
  // A runtime is there for the jobs' sake, unless the file is about it alone.
  if (expected.empty() || !std::ranges::all_of(results, is_runtime)) std::erase_if(results, is_runtime);

  TestOutcome test{.has_jobs = !results.empty() || !expected.empty()};
  if (results.empty() && !expected.empty()) test.mismatches.emplace_back("there is no job in it");
  for (const Result& result : results) {
    const WordList outcome = OutcomeOf(result);
    // A test must not pass because the policy was never applied.
    if (!result.unapplied.empty()) {
      test.mismatches.push_back(Printable(result.title()) +
                                ": the policy goes by the namespace's labels; add a \"# namespace-labels:\" comment");
      continue;
    }
    if (!expected.empty() && Meets(outcome, expected)) continue;
    test.mismatches.push_back(Printable(fmt::format(
        "{} on line {}: {}, got {}", result.title(), result.line,
        expected.empty() ? "it has no \"# expect:\" comment" : "expected " + Join(expected, " "), Join(outcome, " "))));
    for (const LocatedFinding& located : result.findings)
      test.mismatches.push_back("  " + DescribeWithPath(located.finding));
  }
  return test;
}

}  // namespace jobgate
