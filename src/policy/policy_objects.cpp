#include "policy/policy_objects.h"

#include <algorithm>
#include <exception>
#include <optional>

#include "base/budget.h"
#include "base/text.h"
#include "policy/load.h"
#include "policy/namespace_policy.h"

namespace jobgate {
namespace {

// A namespace's policies are taken in name order, until they hold this much. Each counts as at least a sixteenth.
constexpr size_t kNamespaceMemory = kMaxNamespacePolicyMemory;
// All namespaces' policies are compiled on one thread, so each namespace gets one Budget's work, broken policies
// included.
constexpr size_t kWorkPerByte = Budget::kLimit / kNamespaceMemory;

// Fields that no stored object has, since the API server prunes them.
constexpr std::string_view kOutlineField = "jobgateOutline";
constexpr std::string_view kOversizeField = "jobgateOversize";

Json PolicyIdentity(const Field& root) {
  Json kept = Json::object();
  for (const char* field : {"name", "namespace", "uid", "generation", "resourceVersion"}) {
    if (const Field value = root["metadata"][field]) kept["metadata"][field] = value.ToJson();
  }
  return kept;
}

constexpr size_t kLongestFaults = 4000;

std::string DescribeFaults(const std::vector<Finding>& faults) {
  std::vector<std::string> lines;
  for (const Finding& fault : faults) {
    if (fault.severity == Severity::kError)
      lines.push_back(fmt::format("{}: {}; {}", fault.path.str(), fault.message, fault.fix));
  }
  return Shorten(Join(lines, "\n"), kLongestFaults);
}

Json ObjectWithSpec(const PolicyKind& kind, const StoredObject& stored, const std::string& spec) {
  Json object = {{"apiVersion", fmt::format("{}/{}", kPolicyGroup, kPolicyVersion)},
                 {"kind", kind.kind},
                 {"metadata", {{"name", stored.name}}},
                 {"spec", ParseJson(spec)}};
  if (kind.namespaced) object["metadata"]["namespace"] = stored.namespace_name;
  return object;
}

// Adds a stored JobKind to `kinds` and `vocabulary`, or else returns its faults.
std::string DeclareStoredKind(const StoredObject& stored, const std::string& spec, PolicyVocabulary& vocabulary,
                              std::vector<KindDeclaration>& kinds) {
  try {
    const Json object = ObjectWithSpec(kJobKindObjects, stored, spec);
    const Tree tree(object);
    Findings found;
    KindDeclaration declared = ReadKindDeclaration(tree.root(), vocabulary, kinds, found);
    if (std::string faults = DescribeFaults(found.Take()); !faults.empty()) return faults;
    declared.text_hash = HashText(spec, HashText(stored.name));
    vocabulary.Add(kinds.emplace_back(std::move(declared)));
    return "";
  } catch (const std::exception& error) {
    return Printable(Shorten(error.what(), kLongestFaults));
  }
}

}  // namespace

ReadPolicyObjectResult ReadPolicyObject(const Json& object, const PolicyVocabulary& vocabulary) {
  const Tree tree(object);
  std::optional<Budget> budget;
  if (tree.root()["kind"].text() == kNamespacePolicyObjects.kind) budget.emplace();
  // Compiling a rule can take as long as judging a large job.
  if (tree.root()["spec"]["custom"]) Budget::Announce(Budget::kLimit);
  Findings faults;
  ReadPolicyObjectResult read;
  try {
    if (tree.root()["kind"].text() == kJobKindObjects.kind) {
      ReadKindDeclaration(tree.root(), vocabulary, {}, faults);
    } else {
      read.policy = ReadPolicy(tree.root(), vocabulary, faults);
    }
    read.faults = faults.Take();
    read.work = Budget::Spent();
  } catch (const OverBudget&) {
    read.work = Budget::kLimit;
    read.faults.push_back({.rule = "policy",
                           .path = {"spec"},
                           .message = "the policy takes too much work to read",
                           .fix = "shorten its names, globs, lists and regular expressions"});
  }
  std::erase_if(read.faults, [](const Finding& fault) { return fault.severity != Severity::kError; });
  return read;
}

Document TrimPolicyObject(const Cell& object) {
  // The last good spec is text in the status, where escapes can double it.
  constexpr size_t kMostStatusBytes = kMaxNamespaceSpecBytes * 5 / 2;
  const Tree tree(object);
  const Field root = tree.root();
  Json kept = PolicyIdentity(root);
  const bool namespaced = kept["metadata"].contains("namespace");
  if (namespaced && root["spec"].Dump().size() > kMaxNamespaceSpecBytes) {
    kept[kOversizeField] = true;
  } else {
    kept["spec"] = root["spec"].ToJson();
  }
  if (!namespaced || root["status"].Dump().size() <= kMostStatusBytes) kept["status"] = root["status"].ToJson();
  return MakeDocument(kept);
}

Json OutlineOfPolicyObject(const Json& trimmed) {
  constexpr size_t kMostConditionBytes = 512;
  const Tree tree(trimmed);
  Json outline = PolicyIdentity(tree.root());
  outline[kOutlineField] = true;
  const Field ready = tree.root()["status"]["conditions"].find("type", "Ready");
  if (ready && ready.Dump().size() <= kMostConditionBytes)
    outline["status"]["conditions"] = Json::array({ready.ToJson()});
  return outline;
}

void PolicyObjects::Refresh(State& state, const std::shared_ptr<const StoredObject>& stored) {
  if (state.stored == stored) return;
  const Tree tree(stored->Read());
  const Field root = tree.root();
  const bool outline = root[kOutlineField].is_true();
  if (root["metadata"]["uid"].text() != state.uid || outline != state.outline) {
    // The status carries the last good version across a restart.
    state = {.uid = std::string(root["metadata"]["uid"].text()),
             .outline = outline,
             .good_spec = std::string(root["status"]["lastGoodSpec"].text())};
  }
  std::string spec = root["spec"].Dump();
  state.compiled = state.compiled && spec == state.spec;
  state.spec = std::move(spec);
  state.oversize = root[kOversizeField].is_true();
  state.stored = stored;
  state.generation = root["metadata"]["generation"].integer().value_or(0);
  state.status = root["status"].ToJson();
}

// Returns null, and sets `faults`, if the spec is broken.
std::shared_ptr<const Policy> PolicyObjects::CompileSpec(State& state, const std::string& spec,
                                                         const PolicyVocabulary& vocabulary, std::string& faults) {
  const StoredObject& stored = *state.stored;
  try {
    const PolicyKind& kind = stored.namespace_name.empty() ? kPolicyObjects : kNamespacePolicyObjects;
    ReadPolicyObjectResult read = ReadPolicyObject(ObjectWithSpec(kind, stored, spec), vocabulary);
    state.work += read.work;
    faults = DescribeFaults(read.faults);
    read.policy.text_hash = HashText(spec, HashText(stored.name));
    return faults.empty() ? std::make_shared<const Policy>(std::move(read.policy)) : nullptr;
  } catch (const std::exception& error) {
    faults = Printable(Shorten(error.what(), kLongestFaults));
    return nullptr;
  }
}

void PolicyObjects::Compile(State& state, const PolicyVocabulary& vocabulary) {
  state.compiled = true;
  state.work = 0;
  if (state.oversize) {
    state.faults =
        fmt::format("spec: in a NamespacePolicy, spec may be at most {} KiB; shorten it", kMaxNamespaceSpecBytes >> 10);
  }
  if (auto policy = state.oversize ? nullptr : CompileSpec(state, state.spec, vocabulary, state.faults)) {
    state.policy = std::move(policy);
    state.good_spec = state.spec;
  } else if (std::string ignored; !state.policy && !state.good_spec.empty()) {
    state.policy = CompileSpec(state, state.good_spec, vocabulary, ignored);
  }
}

std::vector<KindDeclaration> PolicyObjects::UpdateKinds(const std::vector<std::shared_ptr<const StoredObject>>& objects,
                                                        PolicyVocabulary& vocabulary) {
  decltype(kind_states_) earlier = std::exchange(kind_states_, {});
  std::vector<KindDeclaration> kinds;
  for (const auto& stored : objects) {
    kind_states_.insert(earlier.extract(stored->name));
    State& state = kind_states_[stored->name];
    Refresh(state, stored);
    // Whether one is valid depends on the others, and there are few, so each is read again.
    state.faults = DeclareStoredKind(*stored, state.spec, vocabulary, kinds);
    if (state.faults.empty()) state.good_spec = state.spec;
    state.declares_kind =
        state.faults.empty() || DeclareStoredKind(*stored, state.good_spec, vocabulary, kinds).empty();
  }
  return kinds;
}

void PolicyObjects::Update(const std::vector<std::shared_ptr<const StoredObject>>& objects,
                           const PolicyVocabulary& vocabulary) {
  decltype(states_) earlier = std::exchange(states_, {});
  const bool other_kinds = std::exchange(kinds_, vocabulary.kinds) != vocabulary.kinds;
  std::map<std::string_view, size_t> memory;
  for (const auto& stored : objects) {
    const std::pair key(stored->namespace_name, stored->name);
    states_.insert(earlier.extract(key));
    State& state = states_[key];
    Refresh(state, stored);
    size_t& used = memory[stored->namespace_name];
    state.no_room = state.outline || (!stored->namespace_name.empty() && used >= kNamespaceMemory);
    if (state.no_room) {
      state.policy = nullptr;
      state.compiled = false;
      continue;
    }
    if (!state.compiled || other_kinds) Compile(state, vocabulary);
    used += std::max(
        {kNamespaceMemory / kMaxNamespacePolicies, state.policy ? state.policy->memory : 0, state.work / kWorkPerByte});
  }
}

std::vector<std::shared_ptr<const Policy>> PolicyObjects::InForce() const {
  std::vector<std::shared_ptr<const Policy>> policies;
  for (const auto& [key, state] : states_) {
    if (state.policy) policies.push_back(state.policy);
  }
  return policies;
}

int64_t PolicyObjects::CountNotReady() const {
  const auto is_not_ready = [](const auto& entry) { return entry.second.no_room || !entry.second.faults.empty(); };
  return std::ranges::count_if(states_, is_not_ready) + std::ranges::count_if(kind_states_, is_not_ready);
}

Json PolicyObjects::ReadyCondition(const State& state) {
  const auto condition = [&](bool ready, std::string_view reason, std::string_view message) {
    return Json{{"type", "Ready"},
                {"status", ready ? "True" : "False"},
                {"reason", reason},
                {"message", message},
                {"observedGeneration", state.generation}};
  };
  if (state.no_room) {
    return condition(false, "TooManyPolicies",
                     "it is not in force: a namespace may have 16 policies, or fewer if they have many patterns; merge "
                     "or delete some");
  }
  if (state.faults.empty()) {
    return condition(true, "InForce",
                     state.declares_kind ? "it is in force; at admission, once the webhooks' rules list its resource"
                                         : "it is in force");
  }
  return condition(
      false, "Invalid",
      fmt::format("{}: {}",
                  state.policy || state.declares_kind ? "its last good version is in force" : "it is not in force",
                  state.faults));
}

void PolicyObjects::AddStatusWrite(const PolicyKind& kind, const State& state, Time now,
                                   std::vector<StatusWrite>& writes) {
  const Tree tree(state.status);
  const Field stored = tree.root()["conditions"].find("type", "Ready");
  Json ready = ReadyCondition(state);
  const bool changed = stored["status"].ToJson() != ready["status"] || !stored["lastTransitionTime"].is_string();
  ready["lastTransitionTime"] = changed ? Json(FormatTime(now)) : stored["lastTransitionTime"].ToJson();
  if (stored.ToJson() == ready && tree.root()["lastGoodSpec"].text() == state.good_spec) return;
  Json status = {{"observedGeneration", state.generation}, {"conditions", Json::array({ready})}};
  if (!state.outline) status["lastGoodSpec"] = state.good_spec.empty() ? Json() : Json(state.good_spec);
  // With the uid, the patch cannot reach a later object of the same name.
  writes.push_back({kind,
                    state.stored->namespace_name,
                    state.stored->name,
                    {{"metadata", {{"uid", state.uid}}}, {"status", status}}});
}

std::vector<PolicyObjects::StatusWrite> PolicyObjects::StatusWrites(Time now) const {
  std::vector<StatusWrite> writes;
  for (const auto& [name, state] : kind_states_) AddStatusWrite(kJobKindObjects, state, now, writes);
  for (const auto& [key, state] : states_)
    AddStatusWrite(key.first.empty() ? kPolicyObjects : kNamespacePolicyObjects, state, now, writes);
  return writes;
}

}  // namespace jobgate
