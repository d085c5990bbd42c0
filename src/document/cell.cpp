#include "document/cell.h"

#include <algorithm>

#include "base/same_text.h"

namespace jobgate {

double Cell::number() const {
  if (type() == Type::kUnsigned) return static_cast<double>(static_cast<uint64_t>(integer_));
  return is_fraction() ? fraction_ : type() == Type::kInteger ? static_cast<double>(integer_) : 0;
}

const Cell* Cell::Scan(std::string_view key) const {
  for (const Cell& member : std::span(children_, size_)) {
    if (IsSameText(member.key(), key)) return &member;
  }
  return nullptr;
}

const Cell* Cell::Bisect(std::string_view key) const {
  const std::span<const Cell> members(children_, size_);
  const auto found = std::ranges::lower_bound(members, key, MapKey::Less, &Cell::key);
  return found != members.end() && found->key() == key ? &*found : nullptr;
}

Json Cell::ToJson() const {
  switch (type()) {
    case Type::kObject: {
      Json::object_t object;
      for (const Cell& member : children()) object.emplace_hint(object.end(), member.key(), member.ToJson());
      return object;
    }
    case Type::kArray: {
      Json::array_t array;
      array.reserve(size_);
      for (const Cell& item : children()) array.push_back(item.ToJson());
      return array;
    }
    case Type::kString:
      return text();
    case Type::kInteger:
      return integer_;
    case Type::kUnsigned:
      return static_cast<uint64_t>(integer_);
    case Type::kFraction:
      return fraction_;
    case Type::kBoolean:
      return integer_ != 0;
    case Type::kNull:
    case Type::kMissing:
      break;
  }
  return nullptr;
}

bool operator==(const Cell& left, const Cell& right) {
  if (left.is_null() || right.is_null()) return left.is_null() == right.is_null();
  if (left.is_fraction() || right.is_fraction())
    return left.is_number() && right.is_number() && left.number() == right.number();
  if (left.type() != right.type() || left.size_ != right.size_) return false;
  if (left.is_string()) return IsSameText(left.text(), right.text());
  if (!left.is_structured()) return left.integer_ == right.integer_;
  // An edited document shares with its original all that the edits left alone.
  if (left.children_ == right.children_) return true;
  return std::ranges::equal(left.children(), right.children(), [&](const Cell& one, const Cell& other) {
    return (left.is_array() || IsSameText(one.key(), other.key())) && one == other;
  });
}

void AppendJson(const Cell& value, std::string& json) {
  if (value.is_string()) return AppendJsonString(value.text(), json);
  if (!value.is_structured()) {
    json += value.type() == Cell::Type::kInteger ? std::to_string(value.integer()) : DumpJson(value.ToJson());
    return;
  }
  json += value.is_object() ? '{' : '[';
  for (const Cell& child : value.children()) {
    if (&child != value.children().data()) json += ',';
    if (value.is_object()) {
      AppendJsonString(child.key(), json);
      json += ':';
    }
    AppendJson(child, json);
  }
  json += value.is_object() ? '}' : ']';
}

std::string DumpJson(const Cell& value) {
  std::string json;
  AppendJson(value, json);
  return json;
}

size_t CountValues(const Cell& value) {
  size_t count = 1;
  for (const Cell& child : value.children()) count += child.is_structured() ? CountValues(child) : 1;
  return count;
}

size_t Footprint(const Cell& value) {
  // A value takes less than this, but the rules that read it keep their own notes.
  constexpr size_t kBytesPerValue = 64;
  size_t bytes = kBytesPerValue + value.text().size();
  for (const Cell& child : value.children()) bytes += child.key().size() + Footprint(child);
  return bytes;
}

}  // namespace jobgate
