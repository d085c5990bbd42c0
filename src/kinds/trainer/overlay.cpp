#include "kinds/trainer/overlay.h"

#include "base/text.h"

namespace jobgate {
namespace {

// Returns an empty key for a list that is replaced whole.
std::string_view MergeKeyOf(const Path& list) {
  const auto* field = std::get_if<std::string>(&list.steps().back());
  if (field == nullptr) return {};
  if (*field == "volumeMounts") return "mountPath";
  return Contains({"env", "volumes", "imagePullSecrets", "schedulingGates", "resourceClaims"}, *field) ? "name" : "";
}

std::string_view KeyOfItem(const Cell& item, std::string_view key) {
  const Cell* found = item.Find(key);
  return found != nullptr ? found->text() : std::string_view();
}

}  // namespace

Overlay::Overlay(Document base, Path fallback, std::string fallback_name)
    : document_(std::move(base)),
      derivation_{.fallback = std::move(fallback), .fallback_name = std::move(fallback_name)} {}

void Overlay::Replace(const Path& to, const Field& from) {
  if (!from) return;
  Put(to, from.cell());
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
  } else if (const Cell* present = document_.Find(to); from.is_object() && present != nullptr && present->is_object()) {
    for (const auto [name, value] : from.members()) Merge(to / name, value);
  } else {
    Replace(to, from);
  }
}

void Overlay::Upsert(const Path& list, const Field& from) {
  for (const Field item : from.items()) {
    if (!item.is_object()) continue;
    if (const std::optional<Path> found = Find(list, "name", item["name"].text())) {
      Replace(*found, item);
    } else {
      Attribute(Append(list, "name", item.cell()), item);
    }
  }
}

void Overlay::Put(const Path& to, const Edits::Value& value) {
  document_.Impose(to, value);
  // What was known of the old value no longer holds.
  indexes_.EraseFrom(to);
  derivation_.sources.EraseFrom(to);
}

void Overlay::Attribute(const Path& to, const Field& from) { derivation_.sources[to] = {.field = from}; }

std::optional<Path> Overlay::Find(const Path& list, std::string_view key, std::string_view value) {
  const Index& index = IndexOf(list, key);
  const auto found = index.find(std::string(value));
  if (found == index.end()) return std::nullopt;
  return list / found->second;
}

Path Overlay::Append(const Path& list, std::string_view key, const Edits::Value& item) {
  Index& index = IndexOf(list, key);
  const size_t position = document_.ImposeItem(list, item);
  Path place = list / position;
  if (const Cell* items = document_.Find(list)) index.emplace(KeyOfItem(items->children()[position], key), position);
  return place;
}

std::shared_ptr<const Tree> Overlay::Finish() && {
  return std::make_shared<const Tree>(document_.result(), std::move(derivation_));
}

Overlay::Index& Overlay::IndexOf(const Path& list, std::string_view key) {
  std::optional<Index>& known = indexes_[list];
  if (known) return *known;
  Index& index = known.emplace();
  if (const Cell* items = document_.Find(list); items != nullptr && items->is_array()) {
    for (size_t i = 0; i < items->size(); ++i) index.emplace(KeyOfItem(items->children()[i], key), i);
  }
  return index;
}

Path Overlay::FindOrAppend(const Path& list, std::string_view key, const Field& item) {
  const std::string_view value = item[key].text();
  if (auto found = Find(list, key, value)) return *std::move(found);
  return Append(list, key, {{key, value}});
}

}  // namespace jobgate
