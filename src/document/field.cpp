#include "document/field.h"
#include "base/budget.h"
#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace jobgate {
namespace {

// Most maps have a few keys, of different lengths, so a look at each length beats a search.
const Json* FindMember(const Json::object_t& object, std::string_view key) {
  constexpr size_t kFewKeys = 4;
  if (object.size() > kFewKeys) {
    const auto found = object.find(MapKey{key});
    return found == object.end() ? nullptr : &found->second;
  }
  for (const auto& [name, member] : object) {
    if (std::string_view{name} == key) return &member;
  }
  return nullptr;
}

}  // namespace

Field Field::operator[](std::string_view key) const {
  if (is_object()) {
    if (const Json* member = FindMember(value_->get_ref<const Json::object_t&>(), key)) return {tree_, member};
  }
  return MissingChild(key);
}

Field Field::MissingChild(std::string_view key) const {
  Field child = *this;
  child.missing_ = true;
  if (missing_count_ == missing_keys_.size()) child.SpillMissingKeys();
  child.missing_keys_[child.missing_count_++] = key;
  return child;
}

Field Field::operator[](const std::string& key) const {
  const Field child = (*this)[std::string_view{key}];
  if (child.present() || nowhere()) return child;
  return (*this)[std::string_view{*tree_->kept_keys_.insert(key).first}];
}

void Field::SpillMissingKeys() {
  missing_count_ = 0;
  if (nowhere()) return;
  std::vector<std::string> keys = spilled_keys_ != nullptr ? *spilled_keys_ : std::vector<std::string>();
  keys.insert(keys.end(), missing_keys_.begin(), missing_keys_.end());
  spilled_keys_ = &*tree_->spilled_keys_.insert(std::move(keys)).first;
}

Field Field::item(size_t index) const {
  if (is_array() && index < value_->size()) return {tree_, &(*value_)[index]};
  Field absent = *this;
  absent.missing_ = true;
  return absent;
}

Field Field::at(const Path& path) const {
  Field field = *this;
  for (const Path::Step& step : path.steps()) {
    const auto* key = std::get_if<std::string>(&step);
    field = key != nullptr ? field[*key] : field.item(std::get<size_t>(step));
  }
  return field;
}

Field Field::find(std::string_view key, std::string_view value) const {
  SpendOnSearch(size());
  for (const Field candidate : items()) {
    const Field field = candidate[key];
    if (field.is_string() && field.text() == value) return candidate;
  }
  return item(size());
}

std::optional<int64_t> Field::integer() const {
  constexpr auto kLargest = std::numeric_limits<int64_t>::max();
  if (!present() || !value_->is_number()) return std::nullopt;
  if (value_->is_number_unsigned() && value_->get<uint64_t>() > uint64_t{kLargest}) return std::nullopt;
  if (value_->is_number_integer()) return value_->get<int64_t>();
  // JSON's 2.0 reaches the API server as 2.
  const double number = value_->get<double>();
  if (std::trunc(number) != number || std::abs(number) >= static_cast<double>(kLargest)) return std::nullopt;
  return static_cast<int64_t>(number);
}

std::optional<bool> Field::boolean() const {
  if (!present() || !value_->is_boolean()) return std::nullopt;
  return value_->get<bool>();
}

const Json& Field::json() const {
  static const Json kNothing;
  return present() ? *value_ : kNothing;
}

Path Field::path() const {
  if (nowhere()) return {};
  Path path = tree_->PathOf(value_);
  if (spilled_keys_ != nullptr)
    path = path / Path(std::vector<Path::Step>(spilled_keys_->begin(), spilled_keys_->end()));
  for (size_t i = 0; i < missing_count_; ++i) path = path / missing_keys_[i];
  return path;
}

Origin Field::origin() const { return nowhere() ? Origin{} : tree_->OriginOf(path()); }

Tree::Tree(Json derived, Derivation derivation)
    : owned_(std::move(derived)), root_(&owned_), derivation_(std::move(derivation)) {
  Budget::Spend(Footprint(owned_));
}

void Tree::IndexChildren(const Json& parent) const {
  if (parent.is_object()) {
    for (const auto& [key, child] : parent.get_ref<const Json::object_t&>()) {
      links_.emplace(&child, Link{&parent, &key});
      IndexChildren(child);
    }
  } else if (parent.is_array()) {
    for (const Json& child : parent.get_ref<const Json::array_t&>()) {
      links_.emplace(&child, Link{&parent, nullptr});
      IndexChildren(child);
    }
  }
}

Path Tree::PathOf(const Json* value) const {
  if (value != root_ && links_.empty()) IndexChildren(*root_);
  std::vector<Path::Step> steps;
  while (value != root_) {
    const Link& link = links_.at(value);
    if (link.key != nullptr) {
      // A path is made for each finding, so one long key above many faults would be copied for each.
      if (constexpr size_t kLongKey = 256; link.key->size() > kLongKey) Budget::Spend(link.key->size());
      steps.emplace_back(*link.key);
    } else {
      steps.emplace_back(static_cast<size_t>(value - link.parent->get_ref<const Json::array_t&>().data()));
    }
    value = link.parent;
  }
  std::ranges::reverse(steps);
  return Path(std::move(steps));
}

Origin Tree::OriginOf(Path path) const {
  if (!derivation_) return {.path = std::move(path)};
  for (Path prefix = path;; prefix = prefix.parent()) {
    if (const auto found = derivation_->sources.find(prefix); found != derivation_->sources.end()) {
      const Derivation::Source& source = found->second;
      if (!source.same_shape) return {.path = source.path};
      const auto below = path.steps().begin() + std::ssize(prefix.steps());
      return {.path = source.path / Path(std::vector<Path::Step>(below, path.steps().end()))};
    }
    if (prefix.empty()) break;
  }
  Origin origin{.path = derivation_->fallback};
  if (!derivation_->fallback_name.empty()) {
    origin.note = fmt::format("in {}, at {}", derivation_->fallback_name, path.str());
  }
  return origin;
}

std::string Show(const Field& value) {
  if (!value) return "nothing";
  if (value.is_string()) return Quote(value.text());
  if (value.is_array()) return "a list";
  if (value.is_object()) return "a map";
  return DumpJson(value.json());
}

std::vector<std::string> ReadStrings(const Field& list) {
  std::vector<std::string> strings;
  for (const Field item : list.items()) strings.emplace_back(item.text());
  return strings;
}

}  // namespace jobgate
