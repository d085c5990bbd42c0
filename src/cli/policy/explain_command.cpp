#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/failure.h"
#include "base/text.h"
#include "cli/common/commands.h"
#include "diagnose/diagnosis.h"
#include "diagnose/logs/failure_classes.h"
#include "document/yaml/reader.h"
#include "document/yaml/writer.h"
#include "engine/catalog.h"
#include "lint/result.h"

namespace jobgate {
namespace {

std::string_view FamilyOf(const RuleInfo& rule) { return rule.id.substr(0, rule.id.find('/')); }

// Sorted by id.
const RuleInfos& ExplainedRules() {
  static const RuleInfos kRules = [] {
    RuleInfos rules = BuiltInCatalog().rules();
    for (const RuleInfo& rule : StuckRules()) rules.push_back(&rule);
    for (const logs::FailureClass& kind : logs::FailureClasses()) rules.push_back(&kind.rule);
    std::ranges::stable_sort(rules, {}, &RuleInfo::id);
    return rules;
  }();
  return kRules;
}

std::string_view FirstSentence(std::string_view text) {
  const size_t end = text.find(". ");
  return end == std::string_view::npos ? text : text.substr(0, end + 1);
}

// Examples are kept in flow style, to be short, and shown as people write them.
std::string ExampleOf(const RuleInfo& rule) {
  if (Contains({"input", "gate"}, FamilyOf(rule))) return std::string(rule.example) + "\n";
  std::vector<std::string> parts;
  for (const SourceDocument& document : ReadDocuments(rule.example)) {
    if (document.error || !document.repeated_keys.empty() || rule.example[0] != '{')
      return std::string(Trim(rule.example)) + "\n";
    parts.push_back(WriteYaml(document.value->ToJson()));
  }
  std::string text = Join(parts, "---\n");
  for (size_t at = text.find("'...'"); at != std::string::npos; at = text.find("'...'")) text.replace(at, 5, "...");
  return text;
}

bool IsOnlyAboutUpdates(const RuleInfo& info) {
  const auto is_it = [&](const Rule* rule) {
    return rule == &info && rule->check.on_update && !rule->check.always && !rule->check.on_create;
  };
  return std::ranges::any_of(BuiltInCatalog().kinds(),
                             [&](const Kind* kind) { return std::ranges::any_of(kind->rules(), is_it); });
}

std::string_view ExampleTitle(const RuleInfo& rule) {
  if (FamilyOf(rule) == "policy") return "Set in a policy by";
  if (FamilyOf(rule) == "stuck") return rule.example.starts_with('{') ? "What the cluster shows" : "What a log shows";
  if (FamilyOf(rule) == "pod") return "Bad example, in a pod template";
  return IsOnlyAboutUpdates(rule) ? "Bad example, before and after" : "Bad example";
}

void ListRules(std::string_view family) {
  size_t width = 0;
  for (const RuleInfo* rule : ExplainedRules()) width = std::max(width, rule->id.size());
  for (const RuleInfo* rule : ExplainedRules()) {
    if (!family.empty() && FamilyOf(*rule) != family) continue;
    fmt::print("{:<{}}  {:<7}  {}\n", rule->id, width, SeverityName(rule->severity), FirstSentence(rule->why));
  }
}

void ExplainRule(const std::string& id) {
  const auto found = std::ranges::find(ExplainedRules(), id, &RuleInfo::id);
  const RuleInfo* rule = found == ExplainedRules().end() ? nullptr : *found;
  if (rule == nullptr) {
    std::vector<std::string_view> ids;
    for (const RuleInfo* known : ExplainedRules()) {
      if (FamilyOf(*known) == id) return ListRules(id);
      ids.push_back(known->id);
    }
    throw Failure(fmt::format("there is no rule {}; {}", Quote(id),
                              id.starts_with("custom/") ? "a custom rule is explained in the policy that has it"
                                                        : SuggestClosest(id, ids, "jobgate explain lists them")));
  }
  fmt::print("{} ({})\n\n{}\n\n{}:\n", rule->id, SeverityName(rule->severity), rule->why, ExampleTitle(*rule));
  const std::string example = ExampleOf(*rule);
  for (const std::string_view line : Split(Trim(example), '\n')) fmt::print("  {}\n", line);
  fmt::print("\nFix: {}\n", rule->fix);
}

std::string EscapeMarkdown(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '<' || c == '*' || c == '|') escaped += '\\';
    escaped += c;
  }
  return escaped;
}

void PrintRulesPage() {
  fmt::print(
      "# Rules\n\n"
      "`make docs` writes this page from the catalogue in the binary. `jobgate explain RULE` adds a bad example.\n\n"
      "An error means that the job is refused later, or can never run. Anything less sure is a warning, so a rule "
      "listed\n"
      "as an error may also warn. A [policy](policy.md#changing-built-in-rules) can change a rule's level.\n");
  std::string_view family;
  for (const RuleInfo* rule : ExplainedRules()) {
    if (std::exchange(family, FamilyOf(*rule)) != FamilyOf(*rule)) {
      fmt::print("\n## {}\n\n| Rule | Severity | Why | Fix |\n|---|---|---|---|\n", family);
    }
    fmt::print("| `{}` | {} | {} | {} |\n", rule->id, SeverityName(rule->severity), EscapeMarkdown(rule->why),
               EscapeMarkdown(rule->fix));
  }
}

}  // namespace

void AddExplainCommand(CLI::App& app, int& /*exit_code*/) {
  struct Arguments {
    std::string rule;
    bool markdown = false;
  };
  const auto arguments = std::make_shared<Arguments>();
  CLI::App& command = *app.add_subcommand("explain", "List the rules, or explain one");
  CLI::Option* rule =
      command.add_option("rule", arguments->rule, "A rule's id, or a family such as pod")->type_name("RULE");
  command.add_flag("--markdown", arguments->markdown, "Print all rules as a Markdown page")->excludes(rule);
  command.footer("Example:\n  jobgate explain kubeflow/name");
  command.callback([arguments] {
    if (arguments->markdown) return PrintRulesPage();
    arguments->rule.empty() ? ListRules("") : ExplainRule(arguments->rule);
  });
}

}  // namespace jobgate
