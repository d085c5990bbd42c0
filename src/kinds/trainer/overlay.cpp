#include "kinds/trainer/overlay.h"

#include "base/text.h"

namespace jobgate {
namespace {

// Empty for a list that is replaced whole.
std::string_view MergeKeyOf(const Path& list) {
  const auto* field = std::get_if<std::string>(&list.steps().back());
  if (field == nullptr) return {};
  if (*field == "volumeMounts") return "mountPath";
  return Contains({"env", "volumes", "imagePullSecrets", "schedulingGates", "resourceClaims"}, *field) ? "name" : "";
}

std::string KeyOfItem(const Json& item, std::string_view key) {
  const auto found = item.find(key);
  return found != item.end() && found->is_string() ? found->get<std::string>() : std::string();
}

}  // namespace

Overlay::Overlay(Json base, Path fallback, std::string fallback_name)
    : document_(std::move(base)),
      derivation_{.fallback = std::move(fallback), .fallback_name = std::move(fallback_name)} {}

void Overlay::Replace(const Path& to, const Field& from) {
  if (!from) return;
  Put(to, from.json());
  Attribute(to, from);
}

void Overlay::Merge(const Path& to, const Field& from) {
  // Trainer's types leave an empty list out, so that cannot clear one.
  if (!from || (from.is_array() && from.size() == 0)) return;
  const std::string_view key = MergeKeyOf(to);
  if (!key.empty() && from.is_array()) {
    for (const Field item : from.items()) {
      if (!item.is_object()) continue;
      const Path target = FindOrAppend(to, key, item);
      Attribute(target, item);
      Merge(target, item);
    }
  } else if (from.is_object() && Reach(to).is_object()) {
    for (const auto [name, value] : from.members()) Merge(to / name, value);
  } else {
    Replace(to, from);
  }
}

void Overlay::Upsert(const Path& list, const Field& from) {
  for (const Field item : from.items()) {
    if (item.is_object()) Replace(FindOrAppend(list, "name", item), item);
  }
}

void Overlay::Put(const Path& to, Json value) {
  Reach(to) = std::move(value);
  // What was known of the old value no longer holds.
  const auto forget = [&to](auto& by_path) {
    auto at = by_path.lower_bound(to);
    while (at != by_path.end() && at->first.StartsWith(to)) at = by_path.erase(at);
  };
  forget(indexes_);
  forget(derivation_.sources);
}

void Overlay::Attribute(const Path& to, const Field& from) { derivation_.sources[to] = {from.path()}; }

std::optional<Path> Overlay::Find(const Path& list, std::string_view key, std::string_view value) {
  const Index& index = IndexOf(list, key);
  const auto found = index.find(std::string(value));
  if (found == index.end()) return std::nullopt;
  return list / found->second;
}

Path Overlay::Append(const Path& list, std::string_view key, Json item) {
  Index& index = IndexOf(list, key);
  Json& items = Reach(list);
  if (!items.is_array()) items = Json::array();
  index.emplace(KeyOfItem(item, key), items.size());
  items.push_back(std::move(item));
  return list / (items.size() - 1);
}

std::shared_ptr<const Tree> Overlay::Finish() && {
  return std::make_shared<const Tree>(std::move(document_), std::move(derivation_));
}

Json& Overlay::Reach(const Path& path) {
  Json* at = &document_;
  for (const Path::Step& step : path.steps()) {
    if (const auto* key = std::get_if<std::string>(&step)) {
      if (!at->is_object()) *at = Json::object();
      at = &(*at)[*key];
    } else {
      if (!at->is_array()) *at = Json::array();
      at = &(*at)[std::get<size_t>(step)];
    }
  }
  return *at;
}

Overlay::Index& Overlay::IndexOf(const Path& list, std::string_view key) {
  const auto [entry, is_new] = indexes_.try_emplace(list);
  if (!is_new) return entry->second;
  if (const Json& items = Reach(list); items.is_array()) {
    for (size_t i = 0; i < items.size(); ++i) entry->second.emplace(KeyOfItem(items[i], key), i);
  }
  return entry->second;
}

Path Overlay::FindOrAppend(const Path& list, std::string_view key, const Field& item) {
  const std::string_view value = item[key].text();
  if (auto found = Find(list, key, value)) return *std::move(found);
  return Append(list, key, {{key, value}});
}

}  // namespace jobgate
