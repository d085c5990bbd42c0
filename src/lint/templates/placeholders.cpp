#include "lint/templates/placeholders.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "base/text.h"
#include "document/edits.h"
#include "engine/fixed_rules.h"
#include "lint/input/objects.h"
#include "lint/templates/variables.h"
#include "policy/requirements.h"

namespace jobgate {
namespace {

// A value, or a key, with a variable in it.
struct VariableUse {
  std::string_view text;
  std::vector<std::string_view> variables;
  bool in_key = false;
  bool is_name = false;
};

using VariableUses = std::map<Path, VariableUse>;

void FindVariableUses(const Cell& value, std::vector<Path::Step>& trail, VariableUses& uses) {
  const auto note = [&](std::string_view text, bool in_key) {
    std::vector<std::string_view> variables = FindVariables(text);
    if (!variables.empty()) uses[Path(trail)] = {text, std::move(variables), in_key};
  };
  if (value.is_string()) return note(value.text(), false);
  for (size_t i = 0; value.is_array() && i < value.size(); ++i) {
    trail.emplace_back(i);
    FindVariableUses(value.children()[i], trail, uses);
    trail.pop_back();
  }
  if (!value.is_object()) return;
  for (const Cell& child : value.children()) {
    const std::string_view key = child.key();
    if (trail.empty() && key == "status") continue;
    trail.emplace_back(std::string(key));
    FindVariableUses(child, trail, uses);
    note(key, true);
    trail.pop_back();
  }
}

// Returns the keys of a path from its end upwards, with no indexes, and then empty ones.
std::vector<std::string_view> KeysUpwards(const Path& path) {
  std::vector<std::string_view> keys;
  for (auto step = path.steps().rbegin(); step != path.steps().rend(); ++step) {
    if (const auto* key = std::get_if<std::string>(&*step)) keys.emplace_back(*key);
  }
  keys.resize(keys.size() + 2);
  return keys;
}

// Says whether a shell, a driver or the kubelet gives a $ its meaning at this path.
bool IsFreeText(const Path& path) {
  const std::vector<std::string_view> keys = KeysUpwards(path);
  const auto holds_text = [](std::string_view key) {
    return Contains({"command", "args", "annotations", "volumeAttributes", "options", "httpHeaders", "plugins"}, key);
  };
  return keys[1] == "env" || keys[0] == "subPathExpr" || std::ranges::any_of(keys, holds_text);
}

bool HoldsName(const Path& path) {
  const std::vector<std::string_view> keys = KeysUpwards(path);
  return keys[0].ends_with("Name") || Contains({"name", "namespace", "image", "queue", "priorityClass"}, keys[0]) ||
         Contains({"labels", "matchLabels", "nodeSelector"}, keys[1]);
}

// These are faults of the key, whatever its value is.
bool IsAboutKey(const Finding& finding) {
  return finding.rule == "schema/unknown-field" || finding.rule == kRepeatedKeyRule.id;
}

bool IsLimit(std::string_view rule) {
  return std::ranges::any_of(LimitRequirements(), [&](const Requirement& limit) { return limit.id == rule; });
}

// A stand-in is told from a real value only by a rule's objection to it. A word in capitals may be a real mistake too,
// so it excuses no error.
void FindUsesOfStandIns(const Cell& object, const std::vector<Finding>& findings, VariableUses& uses) {
  for (const Finding& finding : findings) {
    const Cell& value = ValueAt(object, finding.path);
    if (!value.is_string() || !finding.policy.empty() || IsAboutKey(finding) || IsFreeText(finding.path)) continue;
    const std::string_view text = value.text();
    const bool only_warns = finding.severity == Severity::kWarning && !finding.action;
    std::vector<std::string_view> stand_ins = FindStandIns(text, only_warns);
    if (!stand_ins.empty()) uses.emplace(finding.path, VariableUse{text, std::move(stand_ins)});
  }
}

Finding PlaceholderError(Path path, std::string_view variable) {
  return {
      .rule = std::string(kPlaceholderRule.id),
      .path = std::move(path),
      .message = fmt::format("{} is a placeholder that has not been filled in", Quote(variable)),
      .fix = "fill it in first, as in: envsubst < FILE | jobgate lint -; or judge the rest with --allow-placeholders"};
}

class PlaceholderReview {
 public:
  // `verdict` is that of the object as it is written.
  PlaceholderReview(const Cell& object, const Reviewer& review, const PlaceholderOptions& options, VariableUses uses,
                    Verdict verdict)
      : object_(object), review_(review), options_(options), uses_(std::move(uses)), verdict_(std::move(verdict)) {}

  TemplateVerdict Run() {
    ChoosePlaceholders();
    const size_t found = verdict_.findings.size();
    std::erase_if(verdict_.findings, [&](const Finding& finding) { return QuotesFilledText(finding); });
    if (placeholders_.empty() && verdict_.findings.size() == found) return {std::move(verdict_)};

    std::vector<Finding> required = TakePolicyFindings(verdict_);
    std::erase_if(verdict_.findings, [&](const Finding& finding) { return IsAtPlaceholder(finding); });
    DropFindingsThatDependOnNames();
    JudgeRequirements(std::move(required));
    // Those past the limit may all be placeholders.
    if (std::exchange(verdict_.omitted, 0) > 0) AddUnchecked("there are too many placeholders to judge all the rest");

    TemplateVerdict judged;
    std::set<std::string> variables;
    for (const auto& [path, use] : placeholders_) {
      const auto refused = std::ranges::find_if_not(use.variables, [&](auto variable) { return IsAllowed(variable); });
      if (refused != use.variables.end()) {
        verdict_.findings.push_back(PlaceholderError(path, *refused));
        continue;
      }
      for (const std::string_view variable : use.variables) variables.emplace(variable);
    }
    verdict_.decision = DecisionFor(verdict_.findings);
    judged.verdict = std::move(verdict_);
    judged.variables.assign(variables.begin(), variables.end());
    return judged;
  }

 private:
  bool IsParameter(std::string_view variable) const {
    return std::ranges::any_of(options_.parameter_starts, [&](auto start) { return variable.starts_with(start); });
  }
  bool IsAllowed(std::string_view variable) const { return options_.allowed || IsParameter(variable); }

  // The keys say where a name belongs. For all else, the rules that object to the value say so.
  void ChoosePlaceholders() {
    std::set<Path> misspelt;
    for (const Finding& finding : verdict_.findings) {
      const auto use = uses_.find(finding.path);
      if (use == uses_.end()) continue;
      if (IsAboutKey(finding) && !use->second.in_key) {
        misspelt.insert(finding.path);
        continue;
      }
      const bool mistyped = finding.rule == "schema/type" || finding.rule == "schema/quantity";
      const bool is_error = finding.policy.empty() && (finding.severity == Severity::kError || finding.action);
      // A format with variables of its own warns where it does not fill them in, and that warning stands.
      const bool own_warning = options_.is_own && finding.policy.empty();
      const bool counts = is_error || (IsAllowed(use->second.variables[0]) && !own_warning);
      if (mistyped || (counts && !IsFreeText(finding.path))) placeholders_.insert(*use);
    }
    for (const auto& [path, use] : uses_) {
      if (!options_.has_names || use.in_key || misspelt.contains(path) || !HoldsName(path) || IsFreeText(path))
        continue;
      placeholders_.emplace(path, use).first->second.is_name = true;
    }
  }

  // The tool that fills in the placeholders fills in a command's variables too, so a finding that quotes one is void.
  bool QuotesFilledText(const Finding& finding) const {
    const auto use = uses_.find(finding.path);
    if (use == uses_.end() || placeholders_.contains(finding.path) || IsAboutKey(finding)) return false;
    return std::ranges::any_of(use->second.variables, [&](std::string_view variable) {
      const bool filled = IsParameter(variable) || (options_.allowed && !placeholders_.empty());
      return filled && finding.message.find(variable) != std::string::npos;
    });
  }

  bool IsAtPlaceholder(const Finding& finding) const {
    for (Path path = finding.path; !path.empty(); path = path.parent()) {
      const auto placeholder = placeholders_.find(path);
      if (placeholder != placeholders_.end()) return placeholder->second.in_key || !IsAboutKey(finding);
    }
    return false;
  }

  static std::vector<Finding> TakePolicyFindings(Verdict& verdict) {
    std::vector<Finding> taken;
    for (Finding& finding : std::exchange(verdict.findings, {})) {
      (finding.policy.empty() ? verdict.findings : taken).push_back(std::move(finding));
    }
    return taken;
  }

  // A volume called ${DATA} may be the one that a mount names. Rules conclude nothing from a name that fails the
  // schema, so what goes away when the names are mistyped depends on them.
  void DropFindingsThatDependOnNames() {
    Edits mistyped(object_);
    for (const auto& [path, use] : placeholders_) {
      if (use.is_name && KeysUpwards(path)[0] == "name" && KeysUpwards(path)[1] != "metadata") mistyped.Set(path, true);
    }
    if (verdict_.findings.empty() || !mistyped.changed()) return;
    std::set<std::pair<std::string, Path>> standing;
    for (Finding& finding : review_(*mistyped.result()).findings) standing.emplace(finding.rule, finding.path);
    std::erase_if(verdict_.findings, [&](const Finding& one) { return !standing.contains({one.rule, one.path}); });
  }

  // Returns the job with `value` for each placeholder that is not a name, or null if it has no such placeholder.
  Document Filled(const Json& value) const {
    Edits filled(object_);
    for (const auto& [path, use] : placeholders_) {
      if (use.is_name || use.in_key) continue;
      std::string text;
      size_t copied = 0;
      for (const std::string_view variable : use.variables) {
        const size_t start = variable.data() - use.text.data();
        text.append(use.text, copied, start - copied);
        copied = start + variable.size();
        text += value.is_number() ? DumpJson(value) : "1";
      }
      text.append(use.text, copied);
      filled.Set(path, use.variables[0] == use.text ? value : Json(text));
    }
    return filled.changed() ? filled.result() : nullptr;
  }

  // Tries the least value, some usual ones and a huge one. A requirement that the job fails with each is failed, in
  // the words of the least. One that it fails only with some is unchecked.
  void JudgeRequirements(std::vector<Finding> as_written) {
    using Counts = std::map<std::pair<std::string, std::string>, int>;  // By rule and policy.
    std::vector<std::vector<Finding>> trials;
    for (const Json& value : {Json(0), Json(1), Json(8), Json(1'000'000'000'000'000), Json(true)}) {
      const Document filled = options_.has_policy ? Filled(value) : nullptr;
      if (!filled) break;
      Verdict verdict = review_(*filled);
      trials.push_back(TakePolicyFindings(verdict));
    }
    if (trials.empty()) trials.push_back(std::move(as_written));

    std::set<std::string> unchecked;
    DropCustomRulesThatReadNames(trials, unchecked);
    std::vector<Counts> counts;
    for (const std::vector<Finding>& trial : trials) {
      Counts& count = counts.emplace_back();
      for (const Finding& finding : trial) ++count[{finding.rule, finding.policy}];
    }
    for (Finding& finding : trials[0]) {
      const auto has_it = [&](const Counts& count) { return count.contains({finding.rule, finding.policy}); };
      if (IsAtPlaceholder(finding) || QuotesFilledText(finding) || !std::ranges::all_of(counts, has_it)) {
        unchecked.insert(finding.rule);
      } else {
        verdict_.findings.push_back(std::move(finding));
      }
    }
    for (const Counts& count : counts) {
      // The last trial fills in `true`, which fails a limit only because it is no number.
      const bool is_true_trial = counts.size() > 1 && &count == &counts.back();
      for (const auto& [requirement, times] : count) {
        if (is_true_trial && IsLimit(requirement.first)) continue;
        if (times > counts[0][requirement]) unchecked.insert(requirement.first);
      }
    }
    if (!unchecked.empty()) NoteUnchecked(unchecked);
  }

  // An expression's finding does not point at the fields that it read. If it read a name, it fails in other words, or
  // not at all, once the name is gone.
  void DropCustomRulesThatReadNames(std::vector<std::vector<Finding>>& trials, std::set<std::string>& unchecked) const {
    const auto is_custom = [](const Finding& finding) { return finding.rule.starts_with("custom/"); };
    if (std::ranges::none_of(trials[0], is_custom)) return;
    const Document least = Filled(0);
    Edits nameless(least ? *least : object_);
    for (const auto& [path, use] : placeholders_) {
      if (use.is_name && std::holds_alternative<std::string>(path.steps().back())) nameless.Remove(path);
    }
    if (!nameless.changed()) return;
    std::set<std::tuple<std::string, Path, std::string>> standing;
    for (const Finding& one : review_(*nameless.result()).findings) standing.emplace(one.rule, one.path, one.message);
    std::erase_if(trials[0], [&](const Finding& one) {
      const bool reads_name = is_custom(one) && !standing.contains({one.rule, one.path, one.message});
      if (reads_name) unchecked.insert(one.rule);
      return reads_name;
    });
  }

  void NoteUnchecked(const std::set<std::string>& rules) {
    std::set<std::string_view> variables;
    for (const auto& [path, use] : placeholders_) variables.insert(use.variables.begin(), use.variables.end());
    AddUnchecked(fmt::format("{} cannot be checked until {} {} {} filled in",
                             ListOf(std::vector<std::string_view>(rules.begin(), rules.end()), "and"),
                             variables.size() == 1 ? "the placeholder" : "the placeholders",
                             ListOf(std::vector(variables.begin(), variables.end()), "and"),
                             variables.size() == 1 ? "is" : "are"));
  }

  void AddUnchecked(const std::string& note) {
    verdict_.AddUnchecked(note);
    // One that is not allowed is an error already.
    const auto is_allowed = [&](const auto& entry) { return IsAllowed(entry.second.variables[0]); };
    if (!std::ranges::all_of(placeholders_, is_allowed)) return;
    // A count or an amount is the likelier cause.
    auto cause = std::ranges::find_if(placeholders_, [](const auto& entry) { return !entry.second.is_name; });
    if (cause == placeholders_.end()) cause = placeholders_.begin();
    verdict_.findings.push_back({.rule = std::string(kUncheckedRule.id),
                                 .severity = Severity::kWarning,
                                 .path = cause == placeholders_.end() ? Path() : cause->first,
                                 .message = note,
                                 .fix = "lint the job once it is filled in, as in: envsubst < FILE | jobgate lint -"});
  }

  const Cell& object_;
  const Reviewer& review_;
  const PlaceholderOptions& options_;
  VariableUses uses_;
  VariableUses placeholders_;
  Verdict verdict_;
};

}  // namespace

TemplateVerdict ReviewWithPlaceholders(const Cell& object, const Reviewer& review, const PlaceholderOptions& options) {
  VariableUses uses;
  std::vector<Path::Step> trail;
  if (options.may_hold_variables) FindVariableUses(object, trail, uses);
  const bool takes_braces = options.allowed || Contains(options.parameter_starts, "{{");
  for (auto& [path, use] : uses) {
    std::erase_if(use.variables, [&, &place = path](std::string_view variable) {
      return IsInBraces(variable) ? !takes_braces : options.is_own && options.is_own(place, variable);
    });
  }
  std::erase_if(uses, [](const auto& entry) { return entry.second.variables.empty(); });
  Verdict verdict = review(object);
  if (options.allowed) FindUsesOfStandIns(object, verdict.findings, uses);
  if (uses.empty()) return {std::move(verdict)};
  return PlaceholderReview(object, review, options, std::move(uses), std::move(verdict)).Run();
}

}  // namespace jobgate
