#include "engine/withheld.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "cel/expression.h"
#include "engine/fixed_rules.h"
#include "engine/scope.h"

namespace jobgate {
namespace {

// The built-in rules that draw from one field a conclusion about another. Any other rule points at what it has read.
struct ValueReader {
  std::string_view rule;
  std::vector<std::string_view> needs;  // Fields, and names of variables.
};

const std::vector<ValueReader>& ValueReaders() {
  static const std::vector<std::string_view> kStartup = {"command", "args", "env", "entrypoint", "plugins"};
  static const std::vector<ValueReader> kReaders = {
      {"launch/command", {"command", "args"}},
      {"launch/efa", kStartup},
      {"launch/hostfile", kStartup},
      {"launch/idle-gpus", kStartup},
      {"launch/nodes", kStartup},
      {"launch/operator-setting", kStartup},
      {"launch/processes", kStartup},
      {"launch/rank", kStartup},
      {"launch/rendezvous", kStartup},
      {"launch/shared-memory", {"NCCL_SHM_DISABLE"}},
      {"launch/slots", kStartup},
      {"launch/ssh-key", {"command", "args"}},
      {"ray/autoscaler", {"RAY_enable_autoscaler_v2"}},
      {"ray/entrypoint", {"entrypoint"}},
      {"ray/history-server", {"STORAGE_BACKEND", "AZURE_STORAGE_AUTH_MODE"}},
      {"ray/start-parameters", {"rayStartParams"}},
      {"trainjob/gpus-per-node", {"command", "args"}},
      {"trainjob/torchtune", {"command", "args"}},
      {"volcano/mount-path", {"plugins"}},
      {"volcano/plugin-arguments", {"plugins"}},
      {"volcano/plugin-port", {"plugins"}},
      {"volcano/plugin-tasks", {"plugins"}},
  };
  return kReaders;
}

// Their keys are the user's own, so a value in one goes by the name of the map.
bool HasUsersKeys(std::string_view field) {
  return Contains({"annotations", "headServiceAnnotations", "userAnnotations", "rayStartParams", "plugins", "options",
                   "volumeAttributes"},
                  field);
}

bool NamesField(const cel::Expression& expression, std::string_view field) {
  const auto quotes = [&](char mark) {
    return expression.source().find(fmt::format("{0}{1}{0}", mark, field)) != std::string::npos;
  };
  return expression.Names(field) || quotes('\'') || quotes('"');
}

// Whether it may read values of a map whose keys it does not spell out.
bool ReadsAnyAnnotation(const cel::Expression& expression) {
  static const RE2 kAny(R"(annotations\s*(\[\??\s*[^'"?\s]|[=!]=)|\.(all|exists\w*|map|filter|transform\w+)\()");
  return RE2::PartialMatch(expression.source(), kAny);
}

std::string ListEach(const std::set<std::string, std::less<>>& words) {
  return Printable(Shorten(ListOf(std::vector<std::string_view>(words.begin(), words.end()), "and"), 600));
}

}  // namespace

WithheldValues::WithheldValues(const Workload& job, bool from_file) {
  Find(job.root, {});
  for (const Role& role : job.roles) Find(role.pod, {});
  // A launcher's rules take one withheld variable for an unknown value, and can still judge the user's own command.
  const auto is_withheld = [&](std::string_view name) {
    return (fields_.contains(name) && (name != "env" || !from_file)) || variables_.contains(name);
  };
  for (const ValueReader& reader : ValueReaders()) {
    // Every kind has a command, but only a TrainJob has a trainer.
    const bool applies = !reader.rule.starts_with("trainjob/") || job.root["spec"]["trainer"]["command"];
    if (applies && std::ranges::any_of(reader.needs, is_withheld)) rules_.emplace(reader.rule);
  }
}

void WithheldValues::Find(const Field& at, std::string_view field) {
  if (at.text() == kWithheld) {
    Origin origin = at.origin();
    origins_.emplace(std::move(origin.path), std::move(origin.note));
    fields_.emplace(field);
  }
  if (field == "env" && at["value"].text() == kWithheld) variables_.emplace(at["name"].text());
  for (const Field item : at.items()) Find(item, field);
  for (const auto [key, value] : at.members()) {
    if (field == "annotations" && value.text() == kWithheld) annotations_.emplace(key);
    if (key != "status" || !field.empty()) Find(value, key == "value" || HasUsersKeys(field) ? field : key);
  }
}

std::string WithheldValues::Describe() const {
  if (fields_.empty()) return "";
  return fmt::format("the snapshot withholds values of {}, so those were not checked{}", ListEach(fields_),
                     rules_.empty() ? "" : "; nor were the rules " + ListEach(rules_));
}

bool WithheldValues::MayBeQuotedBy(std::string_view rule, std::string_view path) const {
  if (rules_.contains(rule) || rule.starts_with("custom/") || rule == kCrdValidationRule.id) return true;
  return std::ranges::any_of(origins_, [path](const auto& origin) {
    return origin.first.str() == path || origin.first.parent().str() == path;
  });
}

void WithheldValues::FindCustomRules(const Scope& scope) {
  for (const Policy* policy : scope.policies()) {
    for (const CustomRule& rule : policy->custom) {
      if (!rule.expression) continue;
      const cel::Expression& expression = *rule.expression;
      if (expression.source().find("namespaceObject") != std::string::npos && NamesField(expression, "annotations")) {
        const Cell* metadata = scope.job_namespace().metadata();
        if (metadata != nullptr && DumpJson(*metadata).find(kWithheld) != std::string::npos) {
          fields_.emplace("annotations");
          rules_.insert(rule.id);
        }
      }
      const auto names = [&](const std::string& key) { return NamesField(expression, key); };
      // The names of variables are all there.
      const auto is_read = [&](const std::string& field) {
        if (field == "annotations" && !ReadsAnyAnnotation(expression) && std::ranges::none_of(annotations_, names))
          return false;
        return names(field) && (field != "env" || names("value"));
      };
      if (std::ranges::any_of(fields_, is_read)) rules_.insert(rule.id);
    }
  }
}

bool WithheldValues::IsAt(const Finding& finding) const {
  return origins_.contains({finding.path, ""}) || origins_.contains({finding.path, finding.detail}) ||
         finding.message.find(kWithheld) != std::string::npos;
}

bool WithheldValues::IsBelow(const Path& path) const {
  const auto next = origins_.lower_bound({path, ""});
  return next != origins_.end() && next->first.StartsWith(path);
}

void WithheldValues::SetAside(const Scope& scope, Verdict& verdict) {
  FindCustomRules(scope);
  if (fields_.empty()) return;
  // A schema, unlike an expression, does not tell which fields it reads. It reads none outside its finding's.
  std::set<std::string_view> schemas = {kCrdValidationRule.id};
  for (const Policy* policy : scope.policies()) {
    for (const CustomRule& rule : policy->custom) {
      if (rule.schema) schemas.insert(rule.id);
    }
  }
  for (const Finding& finding : verdict.findings) {
    if (schemas.contains(finding.rule) && IsBelow(finding.path)) rules_.insert(finding.rule);
  }
  std::set<std::string, std::less<>> required;
  std::ranges::copy_if(rules_, std::inserter(required, required.end()),
                       [](const std::string& rule) { return rule.starts_with("custom/"); });
  std::erase_if(verdict.findings, [&](const Finding& finding) {
    if (!finding.policy.empty() && IsAt(finding)) required.insert(finding.rule);
    return rules_.contains(finding.rule) || IsAt(finding);
  });
  if (scope.request().from_file && !required.empty()) {
    verdict.findings.push_back(
        {.rule = std::string(kUncheckedRule.id),
         .severity = Severity::kWarning,
         .message = fmt::format("{} cannot be checked, since the snapshot withholds values of {}", ListEach(required),
                                ListEach(fields_)),
         .fix = "lint with --cluster, or give the policy and the runtime as files"});
  }
  verdict.AddUnchecked(Describe());
}

}  // namespace jobgate
