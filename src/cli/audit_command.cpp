#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <memory>
#include <set>

#include "cli/commands.h"
#include "cli/job_source.h"
#include "cli/lint_flags.h"
#include "diagnose/job_state.h"
#include "document/text.h"
#include "engine/defaulting.h"
#include "engine/reach.h"
#include "engine/scope.h"
#include "kinds/selection.h"
#include "lint/result.h"

namespace jobgate {
namespace {

struct AuditArguments {
  JobSource source;
  std::string policy;
  std::string old_policy;
  std::string output = "text";
};

struct AuditResult {
  const Kind* kind = nullptr;
  std::string namespace_name;
  std::string name;
  State state = State::kPending;
  Verdict verdict;
  std::optional<Decision> was;  // Under the policy that it is compared with.
};

// A pod's spec, less all that a policy's defaults can write.
Json BeyondDefaults(const Role& role) {
  if (!role.spec.is_object()) return {};
  Json spec = role.spec.json();
  for (const char* key :
       {"imagePullSecrets", "nodeSelector", "tolerations", "activeDeadlineSeconds", "volumes", "containers"})
    spec.erase(key);
  for (const Node volume : role.spec["volumes"].items()) {
    if (!volume["emptyDir"] || volume.size() != 2) spec["volumes"].push_back(volume.json());
  }
  for (const Node container : role.spec["containers"].items()) {
    Json& kept = spec["containers"].emplace_back(container.json());
    if (!kept.is_object()) continue;
    kept.erase("env");
    kept.erase("volumeMounts");
  }
  return spec;
}

// A tenant can write the record of defaults, so it is believed only if the job has the same pods without them.
bool HasSamePods(const Workload& job, const Workload& authored) {
  if (job.priority_class.text() != authored.priority_class.text()) return false;
  return std::ranges::equal(job.roles, authored.roles, [](const Role& one, const Role& other) {
    return one.peak_replicas() == other.peak_replicas() && BeyondDefaults(one) == BeyondDefaults(other);
  });
}

// The findings kept are those that refuse or mark a job, or would if the policy did more than warn or audit.
std::vector<AuditResult> AuditInventory(const Inventory& inventory, const std::string& namespace_name,
                                        const PolicySet& policies, const PolicySet& compared) {
  std::vector<AuditResult> results;
  inventory.ForEach(namespace_name, [&](const Kind& kind, const Workload& job) {
    const bool is_named = PolicyThatSelectsAll(&policies, kind.info()) != nullptr ||
                          PolicyThatSelectsAll(&compared, kind.info()) != nullptr;
    if ((!is_named && !IsSelected(kind.info(), job)) || IsPartOfKnownJob(inventory.catalog(), kind, job)) return;
    // The defaults of an earlier policy are not its author's doing, and today it would get others.
    const Json authored = WithoutPolicyDefaults(job);
    const Tree tree(authored);
    const Workload bare = kind.Read(tree.root(), job.namespace_name, inventory.surroundings());
    const Workload whole = kind.Read(job.root, job.namespace_name, inventory.surroundings());
    Verdict verdict = JudgeStored(kind, HasSamePods(whole, bare) ? bare : whole,
                                  {.policies = &policies, .catalog = &inventory.catalog()});
    verdict.patch = nullptr;
    std::erase_if(verdict.findings,
                  [](const Finding& finding) { return finding.severity != Severity::kError && !finding.action; });
    results.push_back({&kind, std::string(job.namespace_name), job.name, StateOf(kind, job).state, std::move(verdict)});
  });
  return results;
}

// The decision and, for a job that is let in, the rules that a policy warns of or audits.
std::pair<Decision, std::set<std::string>> AuditOutcome(const Verdict& verdict) {
  std::set<std::string> rules;
  for (const Finding& finding : verdict.findings) {
    if (verdict.decision == Decision::kAllow) rules.insert(finding.rule);
  }
  return {verdict.decision, rules};
}

// `old` is of the same objects, in the same order.
void KeepChanged(std::vector<AuditResult>& results, const std::vector<AuditResult>& old) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (AuditOutcome(results[i].verdict) != AuditOutcome(old[i].verdict)) results[i].was = old[i].verdict.decision;
  }
  std::erase_if(results, [](const AuditResult& result) { return !result.was; });
}

int64_t CountAudited(const std::vector<AuditResult>& results, Decision decision) {
  return std::ranges::count_if(results, [=](const AuditResult& result) { return result.verdict.decision == decision; });
}

std::string AuditHeading(const AuditResult& result) {
  const Decision decision = result.verdict.decision;
  std::string_view outcome =
      result.verdict.findings.empty() ? "would be let in" : "would be let in, since the policy only warns or audits";
  if (decision != Decision::kAllow)
    outcome = decision == Decision::kDeny ? "would be refused" : "would be marked failed";
  const std::string name = result.namespace_name.empty() ? result.name : result.namespace_name + "/" + result.name;
  const std::string state = result.kind->lifecycle() != nullptr ? fmt::format(" ({})", StateName(result.state)) : "";
  const std::string was = result.was ? fmt::format(" (was: {})", DecisionName(*result.was)) : "";
  return fmt::format("{} {}{} {}{}", result.kind->info().name(), Printable(name), state, outcome, was);
}

void PrintAuditText(const std::vector<AuditResult>& results, std::string_view counted) {
  int64_t partly_checked = 0;
  for (const AuditResult& result : results) {
    if (!result.verdict.unchecked.empty()) ++partly_checked;
    if (result.verdict.findings.empty() && !result.was) continue;
    fmt::print("{}{}\n", AuditHeading(result), result.verdict.findings.empty() ? "" : ":");
    for (const Finding& finding : result.verdict.findings) {
      fmt::print("  {}: {}\n", SeverityName(finding.severity), DescribeWithPath(finding));
    }
    if (result.verdict.omitted > 0) fmt::print("  and {} more\n", result.verdict.omitted);
    fmt::print("\n");
  }
  fmt::print("{}: {} would be refused, {} marked failed, {} allowed.\n", counted,
             CountAudited(results, Decision::kDeny), CountAudited(results, Decision::kMarkFailed),
             CountAudited(results, Decision::kAllow));
  if (partly_checked > 0) fmt::print("{} checked only in part; -o json says why.\n", Count(partly_checked, "object"));
}

Json AuditResultAsJson(const AuditResult& result) {
  Json findings = Json::array();
  for (const Finding& finding : result.verdict.findings) {
    findings.push_back({{"rule", finding.rule},
                        {"severity", SeverityName(finding.severity)},
                        {"action", ActionName(finding.action.value_or(Action::kDeny))},
                        {"path", finding.path.str()},
                        {"message", finding.message},
                        {"fix", finding.fix}});
  }
  Json object = {{"apiVersion", result.kind->info().api_version()},
                 {"kind", result.kind->info().kind},
                 {"namespace", result.namespace_name},
                 {"name", result.name},
                 {"verdict", DecisionName(result.verdict.decision)},
                 {"findings", findings}};
  if (result.was) object["previousVerdict"] = DecisionName(*result.was);
  if (result.kind->lifecycle() != nullptr) object["state"] = StateName(result.state);
  if (!result.verdict.unchecked.empty()) object["unchecked"] = result.verdict.unchecked;
  return object;
}

void PrintAuditJson(const std::vector<AuditResult>& results) {
  Json list = Json::array();
  for (const AuditResult& result : results) list.push_back(AuditResultAsJson(result));
  const Json summary = {{"allowed", CountAudited(results, Decision::kAllow)},
                        {"denied", CountAudited(results, Decision::kDeny)},
                        {"markedFailed", CountAudited(results, Decision::kMarkFailed)}};
  fmt::print("{}\n", DumpJson({{"results", list}, {"summary", summary}}, 2));
}

int RunAudit(const AuditArguments& arguments) {
  const PolicySet policies = arguments.policy.empty() ? PolicySet() : LoadPolicies(arguments.policy);
  const PolicySet old = arguments.old_policy.empty() ? PolicySet() : LoadPolicies(arguments.old_policy);
  const Catalog catalog(BuiltInCatalog(), policies);
  Inventory inventory(CurrentTime(), catalog);
  const std::string namespace_name = ReadJobSource(arguments.source, inventory);
  std::vector<AuditResult> results = AuditInventory(inventory, namespace_name, policies, old);
  std::string counted = Count(std::ssize(results), "object");
  if (!arguments.old_policy.empty()) {
    KeepChanged(results, AuditInventory(inventory, namespace_name, old, policies));
    counted = fmt::format("The verdict changes for {} of {}", results.size(), counted);
  }
  if (arguments.output == "json") {
    PrintAuditJson(results);
  } else {
    PrintAuditText(results, counted);
  }
  return CountAudited(results, Decision::kAllow) == std::ssize(results) ? kExitOk : kExitRefused;
}

}  // namespace

void AddAuditCommand(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<AuditArguments>();
  CLI::App* command = app.add_subcommand("audit", "Show which stored jobs a policy would refuse; writes nothing");
  command->add_option("--policy", arguments->policy, "A policy file or folder; without it, only the built-in rules")
      ->type_name("PATH")
      ->check(RefuseEmptyPath);
  command
      ->add_option("--compare", arguments->old_policy,
                   "The policy in force; shows only the verdicts that differ from its")
      ->type_name("OLD")
      ->check(RefuseEmptyPath);
  AddJobSourceOptions(*command, arguments->source);
  command->add_option("-o,--output", arguments->output, "Default: text")->check(CLI::IsMember({"text", "json"}));
  command->callback([arguments, &exit_code] { exit_code = RunAudit(*arguments); });
}

}  // namespace jobgate
