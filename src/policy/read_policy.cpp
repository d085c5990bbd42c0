#include "policy/read_policy.h"

#include <algorithm>

#include "document/failure.h"
#include "document/text.h"
#include "policy/requirements.h"
#include "validate/checks.h"
#include "validate/image.h"
#include "validate/names.h"
#include "validate/schema.h"

namespace jobgate {
namespace {

constexpr Rule kPolicyFault{.id = "policy"};

std::optional<Action> ReadAction(const Node& field) {
  for (const Action action : {Action::kAudit, Action::kWarn, Action::kMarkFailed, Action::kDeny}) {
    if (field.text() == ActionName(action)) return action;
  }
  return std::nullopt;
}

QueueSystem ReadQueueSystem(const Node& field) {
  if (field.text() == "Kueue") return QueueSystem::kKueue;
  return field.text() == "Volcano" ? QueueSystem::kVolcano : QueueSystem::kEither;
}

std::string WithoutWildcards(std::string glob) {
  std::ranges::replace_if(
      glob, [](char c) { return c == '*' || c == '?'; }, 'x');
  return glob;
}

std::vector<std::string> ReadNamespaceGlobs(const Node& list, Findings& faults) {
  for (const Node glob : list.items()) {
    if (IsValidName(WithoutWildcards(std::string(glob.text())), NameFormat::kDnsLabel)) continue;
    faults.Error(glob, fmt::format("{} can match no namespace", Show(glob)),
                 "use lower-case letters, digits, - and the wildcards * and ?");
  }
  return ReadStrings(list);
}

// A key that was left empty would otherwise switch its requirement off, or widen `match`, without a word.
void RefuseEmptyValues(const Node& node, Findings& faults) {
  for (const Node item : node.items()) RefuseEmptyValues(item, faults);
  if (!node.is_object()) return;
  for (const auto& [key, value] : node.json().get_ref<const Json::object_t&>()) {
    if (value.is_null())
      faults.Error(node[key], fmt::format("{} has no value", Quote(key)), "give it one, or remove it");
    if (key != "schema") RefuseEmptyValues(node[key], faults);
  }
}

// A misspelt resource would be a limit that never holds.
void CheckResourceName(std::string_view resource, const Node& at, Findings& faults) {
  constexpr std::string_view kUsual[] = {"cpu", "memory", "ephemeral-storage", kResourceClaims, kNvidiaGpu};
  if (Contains(kUsual, resource)) return;
  const bool has_domain = resource.find('/') != std::string_view::npos;
  const bool well_formed = IsValidName(WithoutWildcards(std::string(resource)), NameFormat::kQualifiedName) &&
                           (has_domain || resource.starts_with("hugepages-"));
  const bool near_gpu = !resource.ends_with('*') && !resource.starts_with('*') &&
                        Closest(resource, kUsual) == kNvidiaGpu &&
                        !Contains({"nvidia.com/vgpu", "nvidia.com/pgpu", "nvidia.com/gpumem"}, resource);
  if (well_formed && !near_gpu) return;
  faults.Error(at, fmt::format("{} is not a resource", Quote(resource)),
               Lower(resource).starts_with("gpu") ? "write nvidia.com/gpu" : SuggestOneOf(resource, kUsual));
}

ResourceAmounts ReadAmounts(const Node& map, Findings& faults) {
  ResourceAmounts amounts;
  for (const auto [resource, value] : map.members()) {
    CheckResourceName(resource, value, faults);
    const Quantity amount = Quantity::Read(value).value_or(Quantity());
    if (amount < Quantity()) faults.Error(value, "a limit cannot be negative", "use 0 to forbid the resource");
    amounts.emplace(resource, amount);
  }
  return amounts;
}

Limits ReadLimits(const Node& limits, Findings& faults) {
  Limits read{.replicas = limits["replicas"].integer(),
              .resources = ReadAmounts(limits["resources"], faults),
              .pod_resources = ReadAmounts(limits["podResources"], faults),
              .refuse_unknown_size = limits["refuseUnknownSize"].is_true()};
  if (const Node run_time = limits["runTime"]) {
    const auto duration = ParseDuration(run_time.text()).value_or(std::chrono::nanoseconds());
    read.run_time = std::chrono::floor<std::chrono::seconds>(duration);
    if (duration < std::chrono::seconds(1)) {
      faults.Error(run_time, fmt::format("{} is not a length of time", Show(run_time)), "write it as 72h or 90m");
    }
  }
  return read;
}

std::vector<std::string> ReadRegistries(const Node& list, Findings& faults) {
  std::vector<std::string> registries;
  for (const Node entry : list.items()) {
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

std::vector<std::string> ReadMutableTags(const Node& field) {
  if (!field.is_true()) return ReadStrings(field);
  return {"latest", "latest-*", "*-latest", "main", "master", "nightly", "dev", "edge", "stable"};
}

bool CheckRuleId(std::string_view id, const Node& at, Words known, Findings& faults) {
  if (Contains(known, id)) return true;
  faults.Error(at, fmt::format("there is no rule {}", Quote(id)),
               SuggestClosest(id, known, "jobgate explain lists the rules"));
  return false;
}

void ReadRuleLevels(const Node& rules, const PolicyVocabulary& vocabulary, Policy& policy, Findings& faults) {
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

CustomRule ReadCustomRule(const Node& entry, Findings& faults) {
  using Target = CustomRule::Target;
  CheckName(entry["name"], NameFormat::kDnsLabel, "the rule's name", faults);
  const std::string_view target = entry["target"].text();
  CustomRule rule{.id = "custom/" + std::string(entry["name"].text()),
                  .target = target == "pod"         ? Target::kPod
                            : target == "container" ? Target::kContainer
                                                    : Target::kObject,
                  .severity = entry["severity"].text() == "warning" ? Severity::kWarning : Severity::kError,
                  .message = std::string(Trim(entry["message"].text())),
                  .fix = std::string(Trim(entry["fix"].text()))};
  try {
    rule.schema = std::make_shared<JsonSchema>(entry["schema"].json());
  } catch (const Failure& failure) {
    faults.Error(entry["schema"], failure.what(), "correct the schema");
  }
  return rule;
}

Time ReadExpiry(const Node& field, Findings& faults) {
  if (const auto time = ParseTime(field.text())) return *time;
  if (const auto day = ParseTime(std::string(field.text()) + "T00:00:00Z")) return *day + std::chrono::days(1);
  faults.Error(field, fmt::format("{} is not a date", Show(field)), "write it as 2026-12-31");
  return {};
}

Exception ReadException(const Node& entry, const PolicyVocabulary& vocabulary, const Policy& policy, Findings& faults) {
  Exception exception{.namespaces = ReadNamespaceGlobs(entry["namespaces"], faults),
                      .users = ReadStrings(entry["users"]),
                      .groups = ReadStrings(entry["groups"]),
                      .rules = ReadStrings(entry["rules"]),
                      .reason = std::string(entry["reason"].text()),
                      .until = ReadExpiry(entry["until"], faults)};
  exception.name = fmt::format("{}/{}/{}/{}", policy.name, Join(exception.users, "+"), Join(exception.groups, "+"),
                               Join(exception.rules, "+"));
  if (exception.namespaces.empty() && !exception.is_personal() && !faults.Broken(entry)) {
    faults.Error(entry, "the exception does not say whom it is for", "add namespaces, users or groups");
  }
  std::vector<std::string_view> known = vocabulary.rule_ids;
  for (const CustomRule& rule : policy.custom) known.emplace_back(rule.id);
  for (const Node id : entry["rules"].items()) {
    CheckRuleId(id.text(), id, known, faults);
    for (const Requirement* requirement : AllRequirements()) {
      if (requirement->rule.id != id.text() || requirement->stated(policy)) continue;
      faults.Error(id, fmt::format("this policy has no {} requirement to lift", Show(id)),
                   "put the exception in the policy that has it");
    }
  }
  return exception;
}

}  // namespace

Policy ReadPolicy(const Node& root, const PolicyVocabulary& vocabulary, Findings& faults) {
  Schema::BuiltIn("policy.schema.json", "Policy").Check(root, {}, faults);
  faults.Begin(kPolicyFault);
  const Node spec = root["spec"];
  RefuseEmptyValues(spec, faults);
  CheckName(root["metadata"]["name"], NameFormat::kDnsSubdomain, "the policy's name", faults);
  const std::vector<std::string_view> kinds(vocabulary.kinds.begin(), vocabulary.kinds.end());
  for (const Node kind : spec["match"]["kinds"].items()) CheckOneOf(kind, kinds, faults);
  for (const Node label : spec["requiredLabels"].items())
    CheckName(label, NameFormat::kQualifiedName, "the label", faults);

  Policy policy{.name = std::string(root["metadata"]["name"].text()),
                .namespaces = ReadNamespaceGlobs(spec["match"]["namespaces"], faults),
                .kinds = ReadStrings(spec["match"]["kinds"]),
                .on_invalid = ReadAction(spec["onInvalid"]),
                .action = ReadAction(spec["action"]).value_or(Action::kDeny),
                .limits = ReadLimits(spec["limits"], faults),
                .required_labels = ReadStrings(spec["requiredLabels"]),
                .allowed_registries = ReadRegistries(spec["allowedRegistries"], faults),
                .allowed_queues = ReadStrings(spec["allowedQueues"]),
                .queue_system = ReadQueueSystem(spec["queueSystem"]),
                .allowed_priority_classes = ReadStrings(spec["allowedPriorityClasses"]),
                .allowed_accelerators = ReadStrings(spec["allowedAccelerators"]),
                .mutable_tags = ReadMutableTags(spec["forbidMutableTags"]),
                .forbid_privileged = spec["forbidPrivileged"].is_true(),
                .forbid_host_paths = spec["forbidHostPaths"].is_true(),
                .train_job_conditions = spec["status"]["trainJobConditions"].is_true()};
  ReadRuleLevels(spec["rules"], vocabulary, policy, faults);
  for (const Node entry : spec["custom"].items()) policy.custom.push_back(ReadCustomRule(entry, faults));
  for (const Node entry : spec["exceptions"].items()) {
    policy.exceptions.push_back(ReadException(entry, vocabulary, policy, faults));
  }
  if (spec["defaults"]) policy.defaults = ReadPolicyDefaults(spec["defaults"], policy, faults);
  return policy;
}

}  // namespace jobgate
