#include "lint/linted_text.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "document/yaml/syntax.h"
#include "document/yaml/text_index.h"
#include "engine/fixed_rules.h"

namespace jobgate {
namespace {

struct IgnoreComment {
  Position position;
  int first_line = 0;  // Of those that it covers.
  int last_line = 0;
  std::vector<std::string> rules;
  std::string reason;
  bool used = false;
};

// Holds the stretches in which a # is a part of a string: the end of each, by its start.
using StringSpans = std::map<size_t, size_t>;

void AddStringSpans(std::string_view document, size_t offset, const YamlNode& value, StringSpans& spans) {
  if (value.quote == '|') {
    // A comment may follow the | itself.
    spans[offset + std::min(document.find('\n', value.begin), value.end)] = offset + value.end;
  } else if (value.quote != 0) {
    spans[offset + value.begin] = offset + value.end;
  }
  for (size_t i = 0; i < value.children.size(); ++i) {
    // An Argo manifest is YAML again, with comments of its own.
    const bool is_manifest =
        value.type == YamlNode::Type::kMap && i % 2 == 1 && value.children[i - 1].text == "manifest";
    if (!is_manifest) AddStringSpans(document, offset, value.children[i], spans);
  }
}

StringSpans FindStringSpans(std::string_view text) {
  StringSpans spans;
  for (const SourceDocument& document : ReadDocuments(text)) {
    if (document.text.find("jobgate:") == std::string_view::npos) continue;
    // It may be of another dialect, or a template, and so have an error that is none of the syntax.
    const SyntaxTree tree(document.text, Dialect::kKubectl);
    if (tree.root() != nullptr) AddStringSpans(document.text, document.text.data() - text.data(), *tree.root(), spans);
  }
  return spans;
}

bool HoldsYaml(std::string_view line) { return !Trim(line).empty() && !Trim(line).starts_with('#'); }

int LastLineUnder(const TextIndex& index, int first) {
  const std::string_view head = index.Line(first);
  const size_t indent = head.find_first_not_of(' ');
  int last = first;
  for (int number = first + 1; number <= index.line_count(); ++number) {
    const std::string_view line = index.Line(number);
    if (!HoldsYaml(line)) continue;
    const size_t own = line.find_first_not_of(' ');
    // The items of a list need not be indented under its key.
    const bool is_item = own == indent && line[own] == '-' && !line.starts_with("---") && head[indent] != '-';
    if (own <= indent && !is_item) break;
    last = number;
  }
  return last;
}

std::vector<IgnoreComment> ReadIgnoreComments(std::string_view text) {
  static const RE2 kComment(R"((?:^|[ \t])(#[ \t]*jobgate:[ \t]*ignore\b(.*?)(?:[ \t]--(.*))?)$)");
  const TextIndex index(text);
  const StringSpans strings = FindStringSpans(text);
  std::vector<IgnoreComment> comments;
  for (int number = 1; number <= index.line_count(); ++number) {
    const std::string_view line = index.Line(number);
    re2::StringPiece whole;
    std::string rules;
    std::string reason;
    if (line.find("jobgate:") == line.npos || !RE2::PartialMatch(line, kComment, &whole, &rules, &reason)) continue;
    const size_t offset = whole.data() - text.data();
    const auto after = strings.upper_bound(offset);
    if (after != strings.begin() && offset < std::prev(after)->second) continue;

    IgnoreComment comment{.position = {number, index.ColumnAt(offset)}, .reason = std::string(Trim(reason))};
    std::ranges::replace(rules, ',', ' ');
    for (const std::string_view rule : Split(Trim(rules), ' ')) {
      if (!rule.empty()) comment.rules.emplace_back(rule);
    }
    comment.first_line = std::max(number, comments.empty() ? 0 : comments.back().first_line);
    while (comment.first_line < index.line_count() && !HoldsYaml(index.Line(comment.first_line))) ++comment.first_line;
    const bool same_place = !comments.empty() && comments.back().first_line == comment.first_line;
    comment.last_line = same_place ? comments.back().last_line : LastLineUnder(index, comment.first_line);
    comments.push_back(std::move(comment));
  }
  return comments;
}

std::optional<Finding> FindCommentFault(const IgnoreComment& comment, const Catalog& catalog) {
  const auto fault = [](const std::string& problem, std::string fix) {
    return Finding{.rule = std::string(kIgnoreCommentRule.id),
                   .severity = Severity::kWarning,
                   .message = "this comment ignores nothing, since " + problem,
                   .fix = std::move(fix)};
  };
  const std::string shape = "write it as: # jobgate: ignore RULE -- reason";
  if (comment.rules.empty()) return fault("it names no rule", shape);
  if (comment.reason.empty()) return fault("it gives no reason", shape);
  for (const std::string& rule : comment.rules) {
    if (rule == kSyntaxRule.id) return fault("a file that does not parse cannot be judged", "correct the syntax");
    if (rule.starts_with("custom/") || catalog.FindRule(rule) != nullptr) continue;
    std::vector<std::string_view> ids;
    for (const RuleInfo* known : catalog.rules()) ids.push_back(known->id);
    return fault("there is no rule " + Quote(rule), SuggestClosest(rule, ids, "copy the id from the finding"));
  }
  return std::nullopt;
}

// `results` are in the order of their lines.
Result& ResultAround(std::vector<Result>& results, int line) {
  const auto after = std::ranges::upper_bound(results, line, {}, &Result::line);
  return after == results.begin() ? results.front() : *std::prev(after);
}

}  // namespace

void ApplyIgnoreComments(std::string_view text, const LintOptions& options, std::vector<Result>& results) {
  if (text.find("jobgate:") == std::string_view::npos || std::ranges::none_of(results, &Result::judged)) return;
  std::vector<IgnoreComment> comments = ReadIgnoreComments(text);
  std::map<std::pair<std::string_view, int>, IgnoreComment*> covering;  // By rule and line; the innermost wins.
  for (IgnoreComment& comment : comments) {
    if (std::optional<Finding> fault = FindCommentFault(comment, *options.settings.catalog)) {
      comment.used = true;
      Result& result = ResultAround(results, comment.first_line);
      if (result.judged()) result.AddWarning({std::move(*fault), comment.position}, options.strict);
      continue;
    }
    for (const std::string& rule : comment.rules) {
      for (int line = comment.first_line; line <= comment.last_line; ++line) covering[{rule, line}] = &comment;
    }
  }
  for (Result& result : results) {
    result.Suppress(options.strict, [&](const LocatedFinding& located) -> std::optional<Suppression> {
      const auto found = covering.find({located.finding.rule, located.position.line});
      if (found == covering.end()) return std::nullopt;
      found->second->used = true;
      return Suppression{Suppression::By::kComment, found->second->reason};
    });
  }
  for (const IgnoreComment& comment : comments) {
    if (!comment.used) ResultAround(results, comment.first_line).unused_ignores.push_back(comment.position.line);
  }
}

}  // namespace jobgate
