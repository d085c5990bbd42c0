#include "document/edits.h"
#include "base/budget.h"

#include <algorithm>

namespace jobgate {
namespace {

// What is added is held three times: in the object, in the record of defaults and in the patch.
void SpendOnAddition(const Json& value) { Budget::Spend(3 * Footprint(value)); }

}  // namespace

const Json* Edits::Find(const Path& path) const {
  const Json* at = &result();
  for (const Path::Step& step : path.steps()) {
    if (const auto* index = std::get_if<size_t>(&step)) {
      if (!at->is_array() || *index >= at->size()) return nullptr;
      at = &(*at)[*index];
    } else {
      const auto found = at->find(std::get<std::string>(step));
      if (found == at->end()) return nullptr;
      at = &*found;
    }
  }
  return at->is_null() ? nullptr : at;
}

Json* Edits::Reach(const Path& path) {
  if (path.empty()) return nullptr;
  if (!edited_) edited_ = *original_;
  Json* at = &*edited_;
  const auto is_index = [](const Path::Step& step) { return std::holds_alternative<size_t>(step); };
  for (auto step = path.steps().begin(); step != path.steps().end(); ++step) {
    if (const auto* index = std::get_if<size_t>(&*step)) {
      if (!at->is_array() || *index >= at->size()) return nullptr;
      at = &(*at)[*index];
      continue;
    }
    const auto& key = std::get<std::string>(*step);
    if (!at->is_object() && !at->is_null()) return nullptr;
    // Maps can be made on the way, but list items cannot.
    if (!at->contains(key) && std::any_of(step, path.steps().end(), is_index)) return nullptr;
    at = &(*at)[key];
  }
  return at;
}

void Edits::Default(const Path& path, Json value) {
  if (Find(path) == nullptr) Set(path, std::move(value));
}

void Edits::DefaultItem(const Path& list, std::string_view key, Json item) {
  const Json* items = Find(list);
  const auto same_key = [&](const Json& other) {
    return other.is_object() && other.contains(key) && item.contains(key) && other[key] == item[key];
  };
  if (items != nullptr) SpendOnSearch(items->size());
  if (items != nullptr && std::any_of(items->begin(), items->end(), same_key)) return;
  Insert(list, SIZE_MAX, std::move(item));
}

void Edits::Set(const Path& path, Json value) {
  SpendOnAddition(value);
  if (Json* slot = Reach(path)) *slot = std::move(value);
}

void Edits::Insert(const Path& list, size_t index, Json item) {
  SpendOnAddition(item);
  Json* slot = Reach(list);
  if (slot != nullptr && slot->is_null()) *slot = Json::array();
  if (slot == nullptr || !slot->is_array()) return;
  slot->insert(slot->begin() + static_cast<std::ptrdiff_t>(std::min(index, slot->size())), std::move(item));
}

void Edits::Remove(const Path& path) {
  if (path.empty() || Find(path) == nullptr) return;
  if (!edited_) edited_ = *original_;
  Json& parent = path.steps().size() == 1 ? *edited_ : *Reach(path.parent());
  std::visit([&](const auto& step) { parent.erase(step); }, path.steps().back());
}

}  // namespace jobgate
