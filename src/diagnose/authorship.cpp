#include "diagnose/authorship.h"

#include <algorithm>
#include <iterator>
#include <map>

#include "base/text.h"
#include "engine/defaulting.h"
#include "kube/quantity.h"
#include "policy/rule_inputs.h"

namespace jobgate::stuck {
namespace {

// Each is a scalar, or an empty map or list.
using Leaves = std::set<const Cell*>;

void AddAllLeaves(const Field& value, Leaves& leaves) {
  if (value.size() == 0) leaves.insert(&value.cell());
  for (const Field item : value.items()) AddAllLeaves(item, leaves);
  for (const auto [key, member] : value.members()) AddAllLeaves(member, leaves);
}

// The API server writes a quantity in its own way.
bool IsStoredAs(const Field& sent, const Field& stored) {
  if (sent == stored) return true;
  const std::optional<Quantity> amount = Quantity::Read(sent);
  return amount && amount == Quantity::Read(stored);
}

int64_t CountScalars(const Leaves& leaves) {
  return std::ranges::count_if(leaves, [](const Cell* leaf) {
    const Tree tree(*leaf);
    return tree.root() && !tree.root().is_object() && !tree.root().is_array();
  });
}

void AddCommonLeaves(const Field& stored, const Field& sent, Leaves& leaves);

// What is left of a constraint may ask for more than the whole did: `In` with no values matches no node, and a limit
// with no request is the request. So it is the author's only while all that was sent of it still stands.
void AddLeavesOfConstraint(const Field& stored, const Field& sent, Leaves& leaves) {
  Leaves common;
  Leaves all_sent;
  AddCommonLeaves(stored, sent, common);
  if (sent) AddAllLeaves(sent, all_sent);
  if (CountScalars(common) >= CountScalars(all_sent)) leaves.merge(common);
}

// Adds the leaves of `stored` that `sent` has too.
void AddCommonLeaves(const Field& stored, const Field& sent, Leaves& leaves) {
  if (!sent) return;
  if (stored.size() == 0 && IsStoredAs(sent, stored)) leaves.insert(&stored.cell());
  for (const auto [key, member] : stored.members()) {
    const bool is_constraint = Contains({"affinity", "topologySpreadConstraints", "resources"}, key);
    (is_constraint ? AddLeavesOfConstraint : AddCommonLeaves)(member, sent[key], leaves);
  }
  if (!stored.is_array()) return;
  // Once items have been added, one with no name can only be found by all its content.
  const auto identity = [&](const Field& item, size_t index) {
    if (item["name"]) return "name " + item["name"].Dump();
    return stored.size() == sent.size() ? std::to_string(index) : "whole " + item.Dump();
  };
  std::map<std::string, Field> sent_items;
  for (size_t i = 0; sent.is_array() && i < sent.size(); ++i)
    sent_items.emplace(identity(sent.item(i), i), sent.item(i));
  for (size_t i = 0; i < stored.size(); ++i) {
    if (const auto found = sent_items.find(identity(stored.item(i), i)); found != sent_items.end())
      AddCommonLeaves(stored.item(i), found->second, leaves);
  }
}

bool HasSeveralEntries(const Field& value) {
  if (value.size() > 1 && value.item(0).is_object()) return true;
  return std::ranges::any_of(value.cell().children(),
                             [](const Cell& child) { return HasSeveralEntries(Tree(child).root()); });
}

// A pod cannot lack its only container, nor that its image, so no webhook has added those.
void AddOnlyImages(const Field& value, std::string_view key, Leaves& leaves) {
  if (key == "containers" && value.size() == 1) {
    for (const char* needed : {"name", "image"}) leaves.insert(&value.item(0)[needed].cell());
  }
  for (const Field item : value.items()) AddOnlyImages(item, {}, leaves);
  for (const auto [name, member] : value.members()) AddOnlyImages(member, name, leaves);
}

// managedFields does not go into what its schema calls atomic. It says that the author wrote something there, which
// settles who wrote an entry only if there is no other.
void AddLeavesOfAtomic(const Field& value, std::string_view key, Leaves& leaves) {
  const bool is_one_entry =
      key == "nodeSelector"
          ? value.size() == 1
          : Contains({"envFrom", "sources", "secretKeyRef", "configMapKeyRef", "secretRef", "configMapRef", "configMap",
                      "labelSelector", "requiredDuringSchedulingIgnoredDuringExecution", "command", "args"},
                     key) &&
                !HasSeveralEntries(value);
  is_one_entry ? AddAllLeaves(value, leaves) : AddOnlyImages(value, key, leaves);
}

// In `managed`, a map's member is "f:KEY", and a list's item is "k:" and the JSON of the fields that identify it.
void AddManagedLeaves(const Field& stored, std::string_view key, const Field& managed, Leaves& leaves) {
  if (!managed) return;
  if (stored.size() == 0) return AddAllLeaves(stored, leaves);
  if (managed.size() == 0) return AddLeavesOfAtomic(stored, key, leaves);
  std::map<std::string_view, Field> parts;
  for (const auto [name, part] : managed.members()) parts.emplace(name, part);
  const auto add = [&](const Field& child, std::string_view child_key, const std::string& name) {
    if (const auto found = parts.find(name); found != parts.end())
      AddManagedLeaves(child, child_key, found->second, leaves);
  };
  for (const auto [name, member] : stored.members()) add(member, name, fmt::format("f:{}", name));
  const auto sample = parts.lower_bound("k:");
  if (sample == parts.end() || !sample->first.starts_with("k:")) return;
  const Tree identifying(ParseDocument(sample->first.substr(2)));
  for (const Field item : stored.items()) {
    Json identity = Json::object();
    for (const auto [name, value] : identifying.root().members()) identity[std::string(name)] = item[name].ToJson();
    add(item, {}, "k:" + DumpJson(identity));
  }
}

// An operator or a queue may come to manage a few fields of the spec, and the author has the rest.
Field FieldsOfAuthor(const Field& job) {
  Field fields;
  for (const Field entry : job["metadata"]["managedFields"].items()) {
    const Field spec = entry["fieldsV1"]["f:spec"];
    if (spec && !entry["subresource"] && CountValues(spec.cell()) > CountValues(fields["f:spec"].cell()))
      fields = entry["fieldsV1"];
  }
  return fields;
}

Leaves LeavesOfAuthor(const Workload& job) {
  Leaves sent;
  const Tree applied(ReadJsonAnnotation(job.root, kLastAppliedAnnotation));
  if (applied.root()) {
    AddCommonLeaves(job.root, applied.root(), sent);
  } else {
    AddManagedLeaves(job.root, {}, FieldsOfAuthor(job.root), sent);
  }
  if (sent.empty()) return {};
  // `jobgate default` adds a policy's defaults before the job is sent.
  Leaves not_defaults;
  AddCommonLeaves(job.root, Tree(WithoutPolicyDefaults(job)).root(), not_defaults);
  std::erase_if(sent, [&](const Cell* leaf) { return !not_defaults.contains(leaf); });
  return sent;
}

// Returns null if `value` has none of them.
Json OnlyLeaves(const Field& value, const Leaves& leaves) {
  if (leaves.contains(&value.cell())) return value.ToJson();
  Json kept;
  for (const Field item : value.items()) {
    if (Json part = OnlyLeaves(item, leaves); !part.is_null()) kept.push_back(std::move(part));
  }
  for (const auto [key, member] : value.members()) {
    if (Json part = OnlyLeaves(member, leaves); !part.is_null()) kept[std::string(key)] = std::move(part);
  }
  return kept;
}

}  // namespace

const Authorship& Authorship::Of(const Evidence& evidence) {
  if (!evidence.authorship) evidence.authorship = std::make_shared<Authorship>(evidence);
  return *evidence.authorship;
}

Authorship::Authorship(const Evidence& evidence) : stored_(evidence.job.root), written_(LeavesOfAuthor(evidence.job)) {
  if (written_.empty()) return;
  Json metadata = OnlyLeaves(stored_["metadata"], written_);
  metadata["name"] = evidence.job.name;
  const Json alone = {{"apiVersion", stored_["apiVersion"].text()},
                      {"kind", stored_["kind"].text()},
                      {"metadata", std::move(metadata)},
                      {"spec", OnlyLeaves(stored_["spec"], written_)}};
  alone_.emplace(evidence.kind.Read(tree_.emplace(MakeDocument(alone)).root(), evidence.job.namespace_name, nothing_));
}

bool Authorship::Wrote(const Field& value) const {
  if (!value || written_.empty()) return false;
  const Origin origin = value.origin();
  const Field stored = stored_.at(origin.path);
  return origin.note.empty() && stored == value && written_.contains(&stored.cell());
}

}  // namespace jobgate::stuck
