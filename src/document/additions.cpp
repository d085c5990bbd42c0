#include "document/edits.h"

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace jobgate {
namespace {

constexpr int kWholeValue = 1;
const Json kNoValue;

std::string NameOfItem(const Json& item) {
  // A mount is known by its path before its name, since one volume can be mounted twice.
  for (const char* key : {"mountPath", "name", "manager", "key"}) {
    const auto found = item.find(key);
    if (found != item.end() && found->is_string()) return found->get<std::string>();
  }
  return "";
}

// Items that share a name, or have none, are told apart by their order.
std::vector<std::string> IdentitiesOf(const Json& list) {
  std::vector<std::string> identities;
  std::map<std::string, int> seen;
  for (const Json& item : list) {
    const std::string name = NameOfItem(item);
    const int earlier = seen[name]++;
    identities.push_back(earlier == 0 && !name.empty() ? name : name + "#" + std::to_string(earlier));
  }
  return identities;
}

// The children of a map or a list, by key or identity, in order. Nulls are left out.
struct Children {
  explicit Children(const Json& parent) {
    if (parent.is_object()) {
      for (const auto& [key, value] : parent.get_ref<const Json::object_t&>()) keys.push_back(key);
    } else if (parent.is_array()) {
      keys = IdentitiesOf(parent);
    }
    auto child = parent.begin();
    for (size_t i = 0; i < keys.size(); ++i, ++child) {
      if (!child->is_null()) by_key.emplace(keys[i], std::pair(i, &*child));
    }
  }

  const Json* Find(const std::string& key) const {
    const auto found = by_key.find(key);
    return found == by_key.end() ? nullptr : found->second.second;
  }

  std::vector<std::string> keys;
  std::map<std::string, std::pair<size_t, const Json*>> by_key;
};

// A default may give a nameless item its name, so an item that has none is matched by its position.
std::optional<size_t> FindItem(const Json& list, const Children& items, const std::string& identity, size_t position) {
  if (const auto found = items.by_key.find(identity); found != items.by_key.end()) return found->second.first;
  if (position < list.size() && list[position].is_object() && NameOfItem(list[position]).empty()) return position;
  return std::nullopt;
}

Json AdditionsTo(const Json* before, const Json& after) {
  // Within a new map or list the parts are listed, so that they can join what the user adds there later.
  if (before == nullptr && (!after.is_structured() || after.empty())) return kWholeValue;
  Json additions = Json::object();
  if (before != nullptr && (before->type() != after.type() || *before == after)) return additions;
  const Children had(before != nullptr ? *before : kNoValue);
  const Children has(after);
  for (const auto& [key, child] : has.by_key) {
    const Json* earlier = had.Find(key);
    if (after.is_array()) {
      const auto position = before == nullptr ? std::nullopt : FindItem(*before, had, key, child.first);
      if (!position) {
        additions[key] = kWholeValue;
        continue;
      }
      earlier = &(*before)[*position];
    }
    if (Json below = AdditionsTo(earlier, *child.second); !below.empty()) additions[key] = std::move(below);
  }
  return additions;
}

}  // namespace

Json ListAdditions(const Json& before, const Json& after) { return AdditionsTo(&before, after); }

void RemoveAdditions(const Json& additions, const Json* expected, Json& object) {
  if (!additions.is_object() || !object.is_structured()) return;
  const std::vector<std::string> keys = Children(object).keys;
  const Children wanted(expected != nullptr ? *expected : kNoValue);
  for (size_t position = keys.size(); position-- > 0;) {
    const auto part = additions.find(keys[position]);
    const Json* value = wanted.Find(keys[position]);
    if (part == additions.end() || (expected != nullptr && value == nullptr)) continue;
    Json& child = object.is_array() ? object[position] : object[keys[position]];
    RemoveAdditions(*part, value, child);
    if (part->is_object() ? !child.empty() : value != nullptr && *value != child) continue;
    if (object.is_array()) {
      object.erase(position);
    } else {
      object.erase(keys[position]);
    }
  }
}

void RestoreAdditions(const Json& additions, const Json& old, const Json* expected, Json& object) {
  if (!additions.is_object() || !old.is_structured() || (!object.is_null() && object.type() != old.type())) return;
  const Children had(old);
  const Children has(object.is_array() ? std::as_const(object) : kNoValue);
  const Children wanted(expected != nullptr ? *expected : kNoValue);
  for (size_t position = 0; position < had.keys.size(); ++position) {
    const std::string& key = had.keys[position];
    const auto part = additions.find(key);
    const Json* value = had.Find(key);
    if (part == additions.end() || value == nullptr || (expected != nullptr && wanted.Find(key) == nullptr)) continue;
    const bool restorable = !part->is_object() && (expected == nullptr || *wanted.Find(key) == *value);

    if (old.is_array()) {
      if (!part->is_object()) {
        if (restorable && has.Find(key) == nullptr) object.push_back(*value);
      } else if (const auto found = object.is_null() ? std::nullopt : FindItem(object, has, key, position)) {
        RestoreAdditions(*part, *value, wanted.Find(key), object[*found]);
      }
    } else if (object.contains(key) && !object[key].is_null()) {
      RestoreAdditions(*part, *value, wanted.Find(key), object[key]);
    } else {
      Json restored = restorable ? *value : Json();
      RestoreAdditions(*part, *value, wanted.Find(key), restored);
      if (!restored.is_null()) object[key] = std::move(restored);
    }
  }
}

}  // namespace jobgate
