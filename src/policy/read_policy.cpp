#include "policy/load.h"

#include <algorithm>

#include "base/text.h"
#include "base/time.h"
#include "kube/names.h"
#include "policy/custom_rules.h"
#include "policy/namespace_policy.h"
#include "policy/requirements.h"
#include "validate/checks.h"
#include "validate/pod/pod_rules.h"
#include "validate/schema/schema.h"

namespace jobgate {
namespace {

constexpr RuleInfo kPolicyFault{.id = "policy"};

std::optional<Action> ReadAction(const Field& field) {
  for (const Action action : {Action::kAudit, Action::kWarn, Action::kMarkFailed, Action::kDeny}) {
    if (field.text() == ActionName(action)) return action;
  }
  return std::nullopt;
}

const QueueSystem* ReadQueueSystem(const Field& field, QueueSystemList known) {
  const auto found =
      std::ranges::find(known, field.text(), [](const QueueSystem* system) { return system->info().name; });
  return found == known.end() ? nullptr : *found;
}

std::string WithoutWildcards(std::string glob) {
  std::ranges::replace_if(
      glob, [](char c) { return c == '*' || c == '?'; }, 'x');
  return glob;
}

std::vector<std::string> ReadNamespaceGlobs(const Field& list, Findings& faults) {
  for (const Field glob : list.items()) {
    if (IsValidName(WithoutWildcards(std::string(glob.text())), NameFormat::kDnsLabel)) continue;
    faults.Error(glob, fmt::format("{} can match no namespace", Show(glob)),
                 "use lower-case letters, digits, - and the wildcards * and ?");
  }
  return ReadStrings(list);
}

// A key that was left empty would otherwise switch its requirement off, or widen `match`, without a word.
void RefuseEmptyValues(const Field& field, Findings& faults) {
  for (const Field item : field.items()) RefuseEmptyValues(item, faults);
  if (!field.is_object()) return;
  for (const Cell& value : field.cell().children()) {
    const std::string_view key = value.key();
    if (value.is_null())
      faults.Error(field[key], fmt::format("{} has no value", Quote(key)),
                   key == "match" || field.path().StartsWith({"spec", "match"})
                       ? "give it one: without it, the policy is for more jobs"
                       : "give it one, or remove it if nothing is to be set");
    if (key != "schema") RefuseEmptyValues(field[key], faults);
  }
}

constexpr std::string_view kPodCount = "count/pods";  // That is how a ResourceQuota counts pods.
constexpr std::string_view kUsualResources[] = {"cpu", "memory", "ephemeral-storage", kResourceClaims, kNvidiaGpu};

// A misspelt resource would be a limit that never holds.
bool IsResource(std::string_view resource) {
  if (Contains(kUsualResources, resource)) return true;
  const bool has_domain = resource.find('/') != std::string_view::npos;
  const bool well_formed = IsValidName(WithoutWildcards(std::string(resource)), NameFormat::kQualifiedName) &&
                           (has_domain || resource.starts_with("hugepages-"));
  const bool near_gpu = !resource.ends_with('*') && !resource.starts_with('*') &&
                        Closest(resource, kUsualResources) == kNvidiaGpu &&
                        !Contains({"nvidia.com/vgpu", "nvidia.com/pgpu", "nvidia.com/gpumem"}, resource);
  return well_formed && !near_gpu;
}

// A ResourceQuota writes requests.nvidia.com/gpu and limits.memory. Taken as they are, those would cap nothing.
std::string_view WithoutQuotaPrefix(std::string_view name) {
  for (const std::string_view prefix : {"requests.", "limits."}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

// Where `map` caps the resource, in either spelling.
Field FieldOfCap(const Field& map, std::string_view resource) {
  for (const auto [key, value] : map.members()) {
    if (WithoutQuotaPrefix(key) == resource) return value;
  }
  return {};
}

ResourceList ReadAmounts(const Field& map, Findings& faults) {
  ResourceList amounts;
  for (const auto [key, value] : map.members()) {
    const std::string_view resource = WithoutQuotaPrefix(key);
    if (!IsResource(resource) && !IsResource(key)) {
      faults.Error(value, fmt::format("{} is not a resource", Quote(key)),
                   Lower(resource).starts_with("gpu") ? "write nvidia.com/gpu, or use limits.gpus"
                                                      : SuggestOneOf(resource, kUsualResources));
    }
    const Quantity amount = Quantity::Read(value).value_or(Quantity());
    if (amount < Quantity()) faults.Error(value, "a limit cannot be negative", "use 0 to forbid the resource");
    amounts.Set(resource, std::min(amounts.Find(resource).value_or(amount), amount));
  }
  return amounts;
}

std::vector<fit::NodePool> ReadNodePools(const Field& list, Findings& faults) {
  std::vector<fit::NodePool> pools;
  std::set<std::string_view> names;
  for (const Field item : list.items()) {
    if (item["name"] && !names.insert(item["name"].text()).second)
      faults.Error(item["name"], fmt::format("two pools are called {}", Show(item["name"])), "rename one");
    for (const auto [key, value] : item["allocatable"].members()) {
      if (key != "pods" && !IsResource(key))
        faults.Error(value, fmt::format("{} is not a resource", Quote(key)), SuggestOneOf(key, kUsualResources));
      if (Quantity::Read(value).value_or(Quantity()) < Quantity())
        faults.Error(value, "an amount cannot be negative", "write what one node offers");
    }
    pools.push_back(fit::NodePool::Declared(item));
  }
  return pools;
}

std::chrono::seconds ReadLengthOfTime(const Field& field, Findings& faults) {
  const auto duration = ParseDurationWithDays(field.text()).value_or(std::chrono::nanoseconds());
  if (duration < std::chrono::seconds(1))
    faults.Error(field, fmt::format("{} is not a length of time", Show(field)), "write it as 3d, 72h or 90m");
  return std::chrono::floor<std::chrono::seconds>(duration);
}

std::optional<std::chrono::seconds> ReadStopStuckAfter(const Field& on_stuck, Findings& faults) {
  constexpr std::chrono::seconds kDefault = std::chrono::minutes(30);
  const std::chrono::seconds after = on_stuck["after"] ? ReadLengthOfTime(on_stuck["after"], faults) : kDefault;
  return ReadAction(on_stuck["action"]) == Action::kMarkFailed ? std::optional(after) : std::nullopt;
}

Limits ReadLimits(const Field& limits, Findings& faults) {
  Limits read{.replicas = limits["replicas"].integer(),
              .gpus = Quantity::Read(limits["gpus"]),
              .pod_gpus = Quantity::Read(limits["podGpus"]),
              .resources = ReadAmounts(limits["resources"], faults),
              .pod_resources = ReadAmounts(limits["podResources"], faults),
              .refuse_unknown_size = limits["refuseUnknownSize"].is_true()};
  if (const auto pods = read.resources.Find(kPodCount))
    read.replicas = std::min(read.replicas.value_or(INT64_MAX), pods->units());
  read.resources.Erase(kPodCount);
  if (const Field run_time = limits["runTime"]) read.run_time = ReadLengthOfTime(run_time, faults);
  return read;
}

AcceleratorNames ReadAccelerators(const Field& accelerators, Findings& faults) {
  AcceleratorNames names;
  for (const Field resource : accelerators["resources"].items()) {
    names.resources.emplace(resource.text());
    if (IsExtended(resource.text()) && IsValidName(resource.text(), NameFormat::kQualifiedName)) continue;
    faults.Error(resource, fmt::format("{} is not a resource that a device plugin can offer", Show(resource)),
                 "write its whole name, such as example.com/fpga");
  }
  for (const Field name : accelerators["deviceClasses"].items()) {
    CheckName(name, NameFormat::kDnsSubdomain, "the device class", faults);
    names.device_classes.emplace(name.text());
  }
  for (const Field name : accelerators["ignore"].items()) {
    const std::string_view text = name.text();
    names.ignored.emplace(text);
    if (KindOfResource(text).counts() || KindOfClassOrDriver(text).counts() || names.resources.contains(text) ||
        names.device_classes.contains(text)) {
      faults.Error(name, fmt::format("{} is an accelerator, and always counts", Show(name)),
                   "remove it; limits.resources can cap only some accelerators");
    } else if (!IsValidName(text, NameFormat::kQualifiedName) && !IsValidName(text, NameFormat::kDnsSubdomain)) {
      faults.Error(name, fmt::format("{} is no resource and no device class", Show(name)), "write its whole name");
    }
  }
  return names;
}

std::vector<std::string> ReadRegistries(const Field& list, Findings& faults) {
  std::vector<std::string> registries;
  for (const Field entry : list.items()) {
    std::string registry = Lower(entry.text());
    if (registry.ends_with('/')) registry.pop_back();
    if (registry.starts_with("index.docker.io")) registry.erase(0, std::string_view("index.").size());
    const std::string sample = WithoutWildcards(registry);
    const std::optional<ImageReference> image = ParseImage(sample + "/image");
    if (!image || !sample.starts_with(image->registry)) {
      faults.Error(
          entry, fmt::format("{} is not a registry", Show(entry)),
          "write a host with an optional path and no scheme, such as registry.example.com or docker.io/library");
    }
    registries.push_back(std::move(registry));
  }
  return registries;
}

std::vector<std::string> ReadMutableTags(const Field& field) {
  if (!field.is_true()) return ReadStrings(field);
  return {"latest", "latest-*", "*-latest", "main", "master", "nightly", "dev", "edge", "stable"};
}

bool CheckRuleId(std::string_view id, const Field& at, Words known, Findings& faults) {
  if (Contains(known, id)) return true;
  faults.Error(at, fmt::format("there is no rule {}", Quote(id)),
               SuggestClosest(id, known, "jobgate explain lists the rules"));
  return false;
}

void ReadRuleLevels(const Field& rules, const PolicyVocabulary& vocabulary, Policy& policy, Findings& faults) {
  for (const auto [id, level] : rules.members()) {
    if (CheckRuleId(id, level, vocabulary.rule_ids, faults) && id.starts_with("policy/")) {
      faults.Error(level, fmt::format("{} is a policy's own requirement, not a built-in rule", Quote(id)),
                   "use action or exceptions for it");
    }
    // YAML reads a bare `off` as false.
    policy.rules.emplace(id, level.text() == "error"     ? RuleLevel::kError
                             : level.text() == "warning" ? RuleLevel::kWarning
                                                         : RuleLevel::kOff);
  }
}

void ReadCustomRules(const Field& entries, Policy& policy, Findings& faults) {
  constexpr int kMostBroken = 4;
  int broken = 0;
  for (const Field entry : entries.items()) {
    const CustomRule& rule = policy.custom.emplace_back(ReadCustomRule(entry, faults));
    if (policy.own_namespace.empty()) continue;
    // What does not compile holds no memory, but may have taken as long as what does.
    const bool failed =
        (entry["expression"] && !rule.expression) || (entry["messageExpression"] && !rule.message_expression);
    if (failed && ++broken == kMostBroken) return;
    policy.memory += MemoryOf(rule, entry);
    if (policy.memory <= kMaxNamespacePolicyMemory) continue;
    faults.Error(
        entry, fmt::format("a NamespacePolicy's rules may take {} MiB once compiled", kMaxNamespacePolicyMemory >> 20),
        "use fewer regular expressions and smaller constants");
    return;
  }
}

void ReadMessages(const Field& messages, Policy& policy, Findings& faults) {
  std::vector<std::string_view> ids;
  for (const Requirement* requirement : AllRequirements()) ids.push_back(requirement->id);
  for (const CustomRule& rule : policy.custom) ids.emplace_back(rule.id);
  for (const auto message : messages.members()) {
    policy.messages.emplace(message.key, Trim(message.value.text()));
    if (std::ranges::any_of(ids, [&](std::string_view id) { return MatchesGlob(message.key, id); })) continue;
    faults.Error(message.value, fmt::format("{} is not the id of a policy's requirement or rule", Quote(message.key)),
                 SuggestClosest(message.key, ids, "use one such as policy/resources, or \"*\" for all"));
  }
}

// Notes which of the policy's limits the exception raises. A rule whose limit it raises is not lifted.
void ReadRaisedLimits(const Field& limits, const Policy& policy, Exception& exception, Findings& faults) {
  const Limits& raised = exception.limits = ReadLimits(limits, faults);
  const auto check = [&](std::string_view rule, const Field& at, bool has_limit, bool raises) {
    if (!at) return;
    if (std::ranges::count(exception.raised_rules, rule) == 0) exception.raised_rules.emplace_back(rule);
    std::erase(exception.rules, rule);
    if (!has_limit)
      faults.Error(at, "this policy has no such limit to raise", "put the exception in the policy that has it");
    if (has_limit && !raises)
      faults.Error(at, "an exception cannot lower a limit", "put a lower limit in a policy of its own");
  };
  const Limits& own = policy.limits;
  check("policy/replicas", limits["replicas"] ? limits["replicas"] : FieldOfCap(limits["resources"], kPodCount),
        own.replicas.has_value(), raised.replicas >= own.replicas);
  check("policy/gpus", limits["gpus"], own.gpus.has_value(), raised.gpus >= own.gpus);
  check("policy/pod-gpus", limits["podGpus"], own.pod_gpus.has_value(), raised.pod_gpus >= own.pod_gpus);
  check("policy/run-time", limits["runTime"], own.run_time.has_value(), raised.run_time >= own.run_time);
  const auto check_each = [&](std::string_view rule, const Field& map, ResourceList Limits::*amounts) {
    for (const auto& [resource, amount] : raised.*amounts) {
      std::optional<Quantity> tightest;
      for (const auto& [name, cap] : own.*amounts) {
        if (CapCovers(name, resource)) tightest = std::min(tightest.value_or(cap), cap);
      }
      check(rule, FieldOfCap(map, resource), tightest.has_value(), tightest && amount >= *tightest);
    }
  };
  check_each("policy/resources", limits["resources"], &Limits::resources);
  check_each("policy/pod-resources", limits["podResources"], &Limits::pod_resources);
  if (limits["refuseUnknownSize"])
    faults.Error(limits["refuseUnknownSize"], "this is no limit to raise", "lift policy/unknown-size under rules");
}

void ReadMatch(const Field& match, const PolicyVocabulary& vocabulary, Policy& policy, Findings& faults) {
  const std::vector<std::string_view> kinds(vocabulary.kinds.begin(), vocabulary.kinds.end());
  for (const Field kind : match["kinds"].items()) CheckOneOf(kind, kinds, faults);
  CheckLabelSelector(match["namespaceSelector"], faults);
  policy.kinds = ReadStrings(match["kinds"]);
  policy.namespaces = ReadNamespaceGlobs(match["namespaces"], faults);
  policy.excluded_namespaces = ReadNamespaceGlobs(match["excludeNamespaces"], faults);
  policy.namespace_selector = MakeDocument(match["namespaceSelector"].ToJson());
  if (!policy.own_namespace.empty() && !policy.namespaces.empty() &&
      !MatchesAnyGlob(policy.namespaces, policy.own_namespace)) {
    faults.Error(match["namespaces"],
                 fmt::format("a NamespacePolicy holds only in its own namespace, {}", Quote(policy.own_namespace)),
                 "remove namespaces");
  }
}

Time ReadExpiry(const Field& field, Findings& faults) {
  if (const auto time = ParseTime(field.text())) return *time;
  if (const auto day = ParseTime(std::string(field.text()) + "T00:00:00Z")) return *day + std::chrono::days(1);
  faults.Error(field, fmt::format("{} is not a date", Show(field)), "write it as 2026-12-31");
  return {};
}

Exception ReadException(const Field& entry, const PolicyVocabulary& vocabulary, const Policy& policy,
                        Findings& faults) {
  Exception exception{.namespaces = ReadNamespaceGlobs(entry["namespaces"], faults),
                      .users = ReadStrings(entry["users"]),
                      .groups = ReadStrings(entry["groups"]),
                      .jobs = ReadStrings(entry["jobs"]),
                      .rules = ReadStrings(entry["rules"]),
                      .reason = std::string(entry["reason"].text()),
                      .until = ReadExpiry(entry["until"], faults)};
  exception.name = fmt::format("{}/{}/{}/{}", policy.name, Join(exception.users, "+"), Join(exception.groups, "+"),
                               Join(exception.rules, "+"));
  // The name is stored on jobs, so one that has neither of these stays as it always was.
  if (entry["jobs"] || entry["limits"])
    exception.name += fmt::format("/{:x}", HashText(DumpJson({entry["jobs"].ToJson(), entry["limits"].ToJson()})));
  // No policy's name has a colon, so a team cannot give an exception the name of one of the cluster's.
  if (!policy.own_namespace.empty()) exception.name.insert(0, "namespace:");
  ReadRaisedLimits(entry["limits"], policy, exception, faults);
  if (!entry["rules"] && exception.raised_rules.empty() && !faults.Broken(entry)) {
    faults.Error(entry["rules"], "the exception lifts no rule and raises no limit", "add rules or limits");
  }
  // Anyone can give a job any name, so `jobs` alone is for nobody in particular.
  if (policy.own_namespace.empty() && exception.namespaces.empty() && !exception.is_personal() &&
      !faults.Broken(entry)) {
    faults.Error(entry, "the exception does not say whom it is for", "add namespaces, users or groups");
  }
  std::vector<std::string_view> known = vocabulary.rule_ids;
  for (const CustomRule& rule : policy.custom) known.emplace_back(rule.id);
  for (const Field id : entry["rules"].items()) {
    CheckRuleId(id.text(), id, known, faults);
    for (const Requirement* requirement : AllRequirements()) {
      if (requirement->id != id.text() || requirement->check.stated(policy)) continue;
      faults.Error(id, fmt::format("this policy has no {} requirement to lift", Show(id)),
                   "put the exception in the policy that has it");
    }
  }
  return exception;
}

}  // namespace

Policy ReadPolicy(const Field& root, const PolicyVocabulary& vocabulary, Findings& faults,
                  std::string_view default_namespace) {
  Schema::BuiltIn("policy.schema.json", "Policy").Check(root, {}, faults);
  faults.Begin(kPolicyFault);
  const Field spec = root["spec"];
  RefuseEmptyValues(spec, faults);
  CheckName(root["metadata"]["name"], NameFormat::kDnsSubdomain, "the policy's name", faults);
  const Field written_namespace = root["metadata"]["namespace"];
  const bool namespaced = root["kind"].text() == "NamespacePolicy";
  if (written_namespace && namespaced) CheckName(written_namespace, NameFormat::kDnsLabel, "the namespace", faults);
  if (written_namespace && !namespaced) {
    faults.Error(written_namespace, "a Policy is cluster-wide, and has no namespace",
                 "use match.namespaces, or kind: NamespacePolicy");
  }
  if (namespaced && !CheckNamespacePolicySpec(spec, faults)) return {};
  for (const Field label : spec["requiredLabels"].items())
    CheckName(label, NameFormat::kQualifiedName, "the label", faults);

  Policy policy{.name = std::string(root["metadata"]["name"].text()),
                .priority = spec["priority"].integer().value_or(0),
                .on_invalid = ReadAction(spec["onInvalid"]),
                .on_unrunnable = ReadAction(spec["onUnrunnable"]),
                .fixed_nodes = spec["cluster"]["fixedNodes"].is_true(),
                .node_pools = ReadNodePools(spec["cluster"]["nodePools"], faults),
                .stop_stuck_after = ReadStopStuckAfter(spec["onStuck"], faults),
                .action = ReadAction(spec["action"]).value_or(Action::kDeny),
                .limits = ReadLimits(spec["limits"], faults),
                .accelerators = ReadAccelerators(spec["accelerators"], faults),
                .required_labels = ReadStrings(spec["requiredLabels"]),
                .allowed_registries = ReadRegistries(spec["allowedRegistries"], faults),
                .allowed_queues = ReadStrings(spec["allowedQueues"]),
                .known_queue_systems = vocabulary.queue_systems,
                .queue_system = ReadQueueSystem(spec["queueSystem"], vocabulary.queue_systems),
                .allowed_priority_classes = ReadStrings(spec["allowedPriorityClasses"]),
                .allowed_accelerators = ReadStrings(spec["allowedAccelerators"]),
                .mutable_tags = ReadMutableTags(spec["forbidMutableTags"]),
                .forbid_privileged = spec["forbidPrivileged"].is_true(),
                .forbid_host_paths = spec["forbidHostPaths"].is_true(),
                .extra_conditions = spec["status"]["trainJobConditions"].is_true()};
  if (namespaced) {
    policy.own_namespace = written_namespace.text().empty() ? default_namespace : written_namespace.text();
    policy.name = fmt::format("{}/{}", policy.own_namespace, policy.name);
    policy.size = spec.Dump().size();
  }
  ReadMatch(spec["match"], vocabulary, policy, faults);
  ReadRuleLevels(spec["rules"], vocabulary, policy, faults);
  ReadCustomRules(spec["custom"], policy, faults);
  ReadMessages(spec["messages"], policy, faults);
  for (const Field entry : spec["exceptions"].items()) {
    policy.exceptions.push_back(ReadException(entry, vocabulary, policy, faults));
  }
  if (spec["defaults"]) policy.defaults = ReadPolicyDefaults(spec["defaults"], policy, faults);
  return policy;
}

std::vector<std::string> FindIdleCaps(const Policy& policy) {
  std::vector<std::string> warnings;
  for (const ResourceList* caps : {&policy.limits.resources, &policy.limits.pod_resources}) {
    for (const auto& [resource, cap] : *caps) {
      const bool counts_objects = resource.starts_with("count/") || resource.find(".storageclass.") != resource.npos;
      if (IsResource(resource) && !counts_objects) continue;
      warnings.push_back(fmt::format("the cap on {} of policy {} holds nothing back, since no pod asks for that; {}",
                                     Quote(resource), policy.name,
                                     SuggestClosest(resource, kUsualResources, "remove it")));
    }
  }
  for (const std::string& resource : policy.accelerators.resources) {
    if (MayBeAccelerator(resource) || IsUnknownDevice(resource)) continue;
    warnings.push_back(
        fmt::format("{} of policy {} is named like what ordinary pods ask for, so it does not select a batch "
                    "Job, a Pod or a Deployment that asks for nothing else; back it with a ResourceQuota",
                    Quote(resource), policy.name));
  }
  return warnings;
}

}  // namespace jobgate
