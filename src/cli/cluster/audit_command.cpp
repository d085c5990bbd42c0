#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <memory>
#include <set>
#include <tuple>

#include "base/failure.h"
#include "base/text.h"
#include "cli/cluster/job_source.h"
#include "cli/common/commands.h"
#include "cli/common/lint_flags.h"
#include "diagnose/job_state.h"
#include "engine/defaulting.h"
#include "engine/scope.h"
#include "engine/selection.h"
#include "job/kind/selection.h"
#include "kube/owner.h"
#include "lint/linter.h"
#include "lint/result.h"
#include "policy/requirements.h"

namespace jobgate {
namespace {

struct AuditArguments {
  JobSource source{.with_declared_kinds = true};
  std::string policy;
  std::string old_policy;
  std::string output = "text";
  bool strict = false;
};

struct AuditResult {
  const Kind* kind = nullptr;
  std::string namespace_name;
  std::string name;
  State state = State::kPending;
  Verdict verdict;
  std::optional<Decision> was;  // Under the policy that it is compared with.
  std::string uid;
  std::optional<std::string> parent_uid;  // Of the job that it is a part of.
};

// A pod's spec, less all that a policy's defaults can write.
Json BeyondDefaults(const Role& role) {
  if (!role.spec.is_object()) return {};
  Json spec = role.spec.ToJson();
  for (const char* key :
       {"imagePullSecrets", "nodeSelector", "tolerations", "activeDeadlineSeconds", "volumes", "containers"})
    spec.erase(key);
  for (const Field volume : role.spec["volumes"].items()) {
    if (!volume["emptyDir"] || volume.size() != 2) spec["volumes"].push_back(volume.ToJson());
  }
  for (const Field container : role.spec["containers"].items()) {
    Json& kept = spec["containers"].emplace_back(container.ToJson());
    if (!kept.is_object()) continue;
    kept.erase("env");
    kept.erase("volumeMounts");
  }
  return spec;
}

// A record of defaults that takes more away than a policy can add is not worth following.
bool HasSamePods(const Workload& job, const Workload& authored) {
  if (job.priority_class.text() != authored.priority_class.text()) return false;
  return std::ranges::equal(job.roles, authored.roles, [](const Role& one, const Role& other) {
    return one.peak_replicas() == other.peak_replicas() && BeyondDefaults(one) == BeyondDefaults(other);
  });
}

// Judges stored jobs by one set of policies. The findings kept are those that refuse or mark a job, or would if the
// policy did more than warn or audit.
class Auditor {
 public:
  // Borrows all three. `earlier` has the policies that the jobs got their defaults from, as far as the user has said.
  Auditor(const Inventory& inventory, const Settings& settings, const Settings& earlier)
      : inventory_(inventory), settings_(settings), earlier_(earlier) {}

  // The defaults of an earlier policy are not the author's doing, and today the job would get others. What its record
  // alone calls a default is judged both ways, so a record can add a finding but never hide one.
  Verdict Judge(const Kind& kind, const Workload& job) const {
    const Workload whole = kind.Read(job.root, job.namespace_name, inventory_.surroundings());
    if (!job.root["metadata"]["annotations"][kDefaultsAnnotation]) return JudgeAsItIs(kind, whole);
    const Document confirmed = WithoutConfirmedDefaults(kind, whole, earlier_);
    const Tree confirmed_tree(confirmed);
    Verdict verdict =
        JudgeAsItIs(kind, kind.Read(confirmed_tree.root(), job.namespace_name, inventory_.surroundings()));

    const Document claimed = WithoutPolicyDefaults(job);
    const Tree claimed_tree(claimed);
    const Workload bare = kind.Read(claimed_tree.root(), job.namespace_name, inventory_.surroundings());
    if (*claimed == *confirmed || !HasSamePods(whole, bare)) return verdict;
    Verdict without = JudgeAsItIs(kind, bare);
    verdict.decision = std::max(verdict.decision, without.decision);
    for (Finding& finding : without.findings) {
      const auto is_same = [&finding](const Finding& other) {
        return std::tie(other.rule, other.policy, other.path) == std::tie(finding.rule, finding.policy, finding.path);
      };
      if (std::ranges::none_of(verdict.findings, is_same)) verdict.findings.push_back(std::move(finding));
    }
    return verdict;
  }

 private:
  Verdict JudgeAsItIs(const Kind& kind, const Workload& job) const {
    Verdict verdict = JudgeStored(kind, job, settings_);
    verdict.patch = {};
    std::erase_if(verdict.findings,
                  [](const Finding& finding) { return finding.severity != Severity::kError && !finding.action; });
    return verdict;
  }

  const Inventory& inventory_;
  const Settings& settings_;
  const Settings& earlier_;
};

std::vector<AuditResult> AuditInventory(const Inventory& inventory, const std::string& namespace_name,
                                        const Settings& settings, const PolicySet& compared, const Settings& earlier) {
  const Auditor auditor(inventory, settings, earlier);
  std::vector<AuditResult> results;
  // What either set of policies selects is judged by both.
  AcceleratorNames names = settings.policies->accelerators;
  names.resources.insert(compared.accelerators.resources.begin(), compared.accelerators.resources.end());
  names.device_classes.insert(compared.accelerators.device_classes.begin(), compared.accelerators.device_classes.end());
  const NamingContext named(inventory, &names);
  inventory.ForEach(namespace_name, [&](const Kind& kind, Workload job) {
    job.context = &named;
    const bool is_named = PolicyThatSelectsAll(settings.policies, kind.info()) != nullptr ||
                          PolicyThatSelectsAll(&compared, kind.info()) != nullptr;
    if (!is_named && !IsSelected(kind.info(), job)) return;
    const bool is_part = IsPartOfKnownJob(inventory.catalog(), kind, job);
    if (is_part && !kind.info().is_training) return;
    results.push_back({.kind = &kind,
                       .namespace_name = std::string(job.namespace_name),
                       .name = job.name,
                       .state = StateOf(kind, job).state,
                       .verdict = auditor.Judge(kind, job),
                       .uid = std::string(job.root["metadata"]["uid"].text())});
    if (is_part) results.back().parent_uid = OwnerOf(job.root).uid;
  });
  return results;
}

// A job's child is the same job. But anyone can write an owner reference, so one is shown if it alone would be refused.
void DropChildren(std::vector<AuditResult>& results) {
  std::set<std::string> refused;
  for (const AuditResult& result : results) {
    if (result.verdict.decision != Decision::kAllow) refused.insert(result.uid);
  }
  std::erase_if(results, [&refused](const AuditResult& result) {
    return result.parent_uid && (result.verdict.decision == Decision::kAllow || refused.contains(*result.parent_uid));
  });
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
void NoteChanges(std::vector<AuditResult>& results, const std::vector<AuditResult>& old) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (AuditOutcome(results[i].verdict) != AuditOutcome(old[i].verdict)) results[i].was = old[i].verdict.decision;
  }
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

// The cluster's CRDs, for the kinds that it has objects of.
void UseClusterCrds(ClusterSource& cluster, const Inventory& inventory, Settings& settings) {
  settings.keeps_built_in_schemas = true;
  std::set<std::string> resources;
  for (const Kind* kind : inventory.catalog().kinds()) {
    const std::string resource = kind->info().resource();
    if (inventory.SizeOf(resource).objects == 0 || !resources.insert(resource).second) continue;
    if (const Json crd = cluster.ReadCrd(kind->info().type()); !crd.is_null()) UseCrd(Tree(crd).root(), settings);
  }
}

// A snapshot that was taken with the policies has a backup's Job only if one of those is for every Job.
void NoteUnselectedJobs(const PolicySet& given, const ClusterPolicies& objects, const Catalog& catalog,
                        JobsRead& read) {
  if (!read.cluster->Declares(PolicyTypes().front().resource())) return;
  const PolicySet in_force = WithClusterPolicies({}, objects);
  for (const Kind* kind : catalog.kinds()) {
    const KindInfo& info = kind->info();
    if (PolicyThatSelectsAll(&given, info) == nullptr || PolicyThatSelectsAll(&in_force, info) != nullptr) continue;
    fmt::print(stderr, "jobgate: left out, since the snapshot lacks them: the {} that are no training work\n",
               info.resource());
    read.unlisted.push_back(info.resource());
  }
}

// A Pod or a Deployment meets only limits on size, and the policies that name its kind.
bool MayRefuse(const Policy& policy, const KindInfo& kind) {
  const auto names_it = [&kind](std::string_view name) { return name.substr(0, name.find('.')) == kind.kind; };
  if (!policy.kinds.empty()) return std::ranges::any_of(policy.kinds, names_it);
  return std::ranges::any_of(AllRequirements(), [&policy](const Requirement* requirement) {
    return requirement->check.concern == Concern::kSize && requirement->check.stated(policy);
  });
}

// An audit is whole without the kinds that no policy could refuse.
void ExcuseUnreachedKinds(const Catalog& catalog, std::vector<const Policy*> policies, const PolicySet& compared,
                          JobsRead& read) {
  std::ranges::copy(compared.All(), std::back_inserter(policies));
  for (const Kind* kind : catalog.kinds()) {
    const KindInfo& info = kind->info();
    if (info.is_training) continue;
    if (std::ranges::none_of(policies, [&info](const Policy* policy) { return MayRefuse(*policy, info); }))
      std::erase(read.unlisted, info.resource());
  }
}

// What keeps the verdicts from being the webhook's.
struct AuditGaps {
  int64_t partly_checked = 0;
  std::string unapplied;  // Why the first policy that could not be applied was not.
};

AuditGaps GapsOf(const std::vector<AuditResult>& results) {
  AuditGaps gaps;
  for (const AuditResult& result : results) {
    if (!result.verdict.unchecked.empty()) ++gaps.partly_checked;
    if (gaps.unapplied.empty()) gaps.unapplied = Printable(result.verdict.unapplied);
  }
  return gaps;
}

// Throws Failure if the report, which has been printed, does not answer all that was asked.
void RequireWholeAudit(const JobsRead& read, const AuditGaps& gaps, bool strict) {
  if (read.cluster) read.cluster->ReportGaps(/*with_unserved=*/false);
  if (!read.unlisted.empty()) throw Failure("the audit is not whole, since some kinds of job were left out");
  if (!gaps.unapplied.empty()) throw Failure(gaps.unapplied);
  if (!strict) return;
  if (read.cluster) read.cluster->RequireWholeVerdicts();
  if (gaps.partly_checked > 0)
    throw Failure(fmt::format("--strict fails for {} checked only in part", Count(gaps.partly_checked, "object")));
}

int RunAudit(const AuditArguments& arguments) {
  const PolicySet given = arguments.policy.empty() ? PolicySet() : LoadPolicies(arguments.policy);
  const PolicySet given_old = arguments.old_policy.empty() ? PolicySet() : LoadPolicies(arguments.old_policy);
  const Catalog given_kinds(BuiltInCatalog(), given);
  Inventory inventory(CurrentTime(), given_kinds);
  JobsRead read = ReadJobsAndWarn(arguments.source, inventory);
  const Catalog& catalog = inventory.catalog();

  Settings settings{.from_snapshot = inventory.has_snapshot(), .catalog = &catalog};
  ClusterPolicies objects;
  if (read.cluster) {
    objects = read.cluster->ReadPolicies({read.namespace_name}, catalog);
    ReportReplacedPolicies(given, objects);
    NoteUnselectedJobs(given, objects, catalog, read);
    UseClusterCrds(*read.cluster, inventory, settings);
  }
  const PolicySet policies = WithClusterPolicies(given, objects, given_old);
  const PolicySet old = WithClusterPolicies(given_old, objects);
  ExcuseUnreachedKinds(catalog, policies.All(), old, read);
  // Only the user's own files vouch for a default: a tenant can write a NamespacePolicy to match any record.
  Settings earlier = settings;
  earlier.policies = &given_old;

  settings.policies = &policies;
  std::vector<AuditResult> results = AuditInventory(inventory, read.namespace_name, settings, old, earlier);
  if (!arguments.old_policy.empty()) {
    settings.policies = &old;
    earlier.policies = &given;
    NoteChanges(results, AuditInventory(inventory, read.namespace_name, settings, policies, earlier));
  }
  DropChildren(results);
  const AuditGaps gaps = GapsOf(results);
  std::string counted = Count(std::ssize(results), "object");
  if (!arguments.old_policy.empty()) {
    std::erase_if(results, [](const AuditResult& result) { return !result.was; });
    counted = fmt::format("The verdict changes for {} of {}", results.size(), counted);
  }
  if (arguments.output == "json") {
    PrintAuditJson(results);
  } else {
    PrintAuditText(results, counted);
  }
  std::fflush(stdout);
  RequireWholeAudit(read, gaps, arguments.strict);
  return CountAudited(results, Decision::kAllow) == std::ssize(results) ? kExitOk : kExitRefused;
}

}  // namespace

void AddAuditCommand(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<AuditArguments>();
  CLI::App* command = app.add_subcommand("audit", "Show which stored jobs a policy would refuse; writes nothing");
  command
      ->add_option("--policy", arguments->policy,
                   "A policy file or folder, added to the cluster's policies; it replaces any of the same name")
      ->type_name("PATH")
      ->check(RefuseEmptyPath);
  command
      ->add_option("--compare", arguments->old_policy,
                   "Show only the verdicts that change when --policy replaces this policy")
      ->type_name("OLD")
      ->check(RefuseEmptyPath);
  arguments->source.with_evidence = false;
  AddJobSourceOptions(*command, arguments->source);
  command->add_flag("--strict", arguments->strict,
                    "Exit 2 if a policy or a CRD cannot be read, or a job is checked only in part");
  command->add_option("-o,--output", arguments->output, "The output's format (default: text)")
      ->check(CLI::IsMember({"text", "json"}));
  command->footer(
      "Example:\n  jobgate audit -A --policy new.yaml --compare old.yaml\n\n"
      "Each job is judged as if it were created today, by an unknown user. Exits 0 if all would be admitted, 1 if not, "
      "and 2 if a namespace, its labels or a kind of job cannot be read.");
  command->callback([arguments, &exit_code] { exit_code = RunAudit(*arguments); });
}

}  // namespace jobgate
