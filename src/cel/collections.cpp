#include "cel/collections.h"

#include <limits>
#include <string>

#include "base/text.h"
#include "cel/compare.h"
#include "cel/parse_values.h"
#include "document/field.h"

namespace jobgate::cel {
namespace {

Value FromJsonString(std::string_view text, Types types, Evaluation& evaluation) {
  switch (types) {
    case Only(Type::kQuantity):
      return ParseAmount(Trim(text), evaluation, true);
    case Only(Type::kTimestamp):
      return ParseTimestamp(text.size() == 10 ? std::string(text) + "T00:00:00Z" : text, evaluation);
    case Only(Type::kDuration):
      return ParseGoDuration(text, evaluation);
    case Only(Type::kBytes):
      return ParseBase64(text, evaluation);
    default:
      return Value::String(text);
  }
}

Value FromJsonNumber(const Json& json, Types types, Evaluation& evaluation) {
  if (types == Only(Type::kQuantity)) return ParseAmount(DumpJson(json), evaluation, true);
  const bool too_large = json.is_number_unsigned() && json.get<uint64_t>() > std::numeric_limits<int64_t>::max();
  if (json.is_number_float() || too_large || types == Only(Type::kDouble)) return Value::Double(json.get<double>());
  return Value::Int(json.get<int64_t>());
}

const Shape* ElementShape(const Value& collection) {
  return collection.shape() != nullptr ? collection.shape()->element : nullptr;
}

std::optional<Value> Witnessed(const Value& map, std::string_view key, std::optional<Value> found,
                               Evaluation& evaluation, const Json* json = nullptr) {
  evaluation.TellWitness(map, key, found ? &*found : nullptr, json);
  return found;
}

std::string_view KeyText(const Value& key) { return key.is(Type::kString) ? key.text() : std::string_view(); }

std::optional<Value> FindInJson(const Value& map, std::string_view key, Evaluation& evaluation, bool nulls) {
  const Shape* shape = map.shape();
  const Shape::Member* field = shape != nullptr ? shape->FindField(key) : nullptr;
  if (field != nullptr && !field->key.empty()) key = field->key;
  const auto& object = map.content<Json>().get_ref<const Json::object_t&>();
  const auto member = object.find(MapKey{key});
  const Json* found = member != object.end() ? &member->second : nullptr;
  if (found == nullptr && shape != nullptr && shape->find_elsewhere != nullptr) {
    found = shape->find_elsewhere(map.content<Json>(), key);
  }
  if (found != nullptr) evaluation.NoteRead(found);
  if ((found == nullptr || found->is_null()) && field != nullptr && field->fallback != nullptr) found = field->fallback;
  if (found == nullptr || (found->is_null() && !nulls)) return Witnessed(map, key, std::nullopt, evaluation);
  const Value value = FromJson(*found, field != nullptr ? field->shape : ElementShape(map), evaluation);
  return Witnessed(map, key, value, evaluation, found);
}

std::span<const Entry> EntriesOfJson(const Value& map, Evaluation& evaluation) {
  const auto& object = map.content<Json>().get_ref<const Json::object_t&>();
  const std::span<Entry> entries = evaluation.Allocate<Entry>(object.size());
  size_t count = 0;
  for (const auto& [key, member] : object) {
    if (member.is_null()) continue;
    const Shape::Member* field = map.shape() != nullptr ? map.shape()->FindField(key) : nullptr;
    const Value value = FromJson(member, field != nullptr ? field->shape : ElementShape(map), evaluation);
    evaluation.TellWitness(map, key, &value, &member);
    entries[count++] = {Value::String(key), value};
  }
  return entries.first(count);
}

std::span<const Entry> EntriesOfRecord(const Value& map, Evaluation& evaluation) {
  const std::vector<Shape::Member>& fields = map.shape()->fields;
  const std::span<Entry> entries = evaluation.Allocate<Entry>(fields.size());
  size_t count = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    if (const auto value = map.content<Record>().MemberAt(i))
      entries[count++] = {Value::String(fields[i].name), *value};
  }
  return entries.first(count);
}

}  // namespace

Value FromJson(const Json& json, const Shape* shape, Evaluation& evaluation) {
  const Types types = shape != nullptr ? shape->types : kAnyType;
  if (json.is_structured()) return Value::View(json, shape);
  if (json.is_string()) return FromJsonString(json.get_ref<const std::string&>(), types, evaluation);
  if (json.is_number()) return FromJsonNumber(json, types, evaluation);
  return json.is_boolean() ? Value::Bool(json.get<bool>()) : Value();
}

size_t ListSize(const Value& list) {
  return list.storage() == Value::Storage::kJson ? list.content<Json>().size() : list.elements<Value>().size();
}

Value ItemAt(const Value& list, size_t index, Evaluation& evaluation) {
  if (list.storage() != Value::Storage::kJson) return list.elements<Value>()[index];
  const Json& item = list.content<Json>()[index];
  evaluation.NoteRead(&item);
  const Value value = FromJson(item, ElementShape(list), evaluation);
  evaluation.TellWitness(list, {}, &value, &item);
  return value;
}

std::span<const Value> ItemsOf(const Value& list, Evaluation& evaluation) {
  if (list.storage() != Value::Storage::kJson) {
    evaluation.Charge(ListSize(list));
    return list.elements<Value>();
  }
  const std::span<Value> items = evaluation.Allocate<Value>(ListSize(list));
  for (size_t i = 0; i < items.size(); ++i) {
    const Json& item = list.content<Json>()[i];
    items[i] = FromJson(item, ElementShape(list), evaluation);
    evaluation.TellWitness(list, {}, &items[i], &item);
  }
  return items;
}

std::optional<Value> Find(const Value& map, const Value& key, Evaluation& evaluation, bool nulls) {
  if (map.storage() == Value::Storage::kValues) {
    for (const Entry& entry : map.elements<Entry>()) {
      if (Equal(entry.key, key, evaluation)) return Witnessed(map, KeyText(key), entry.value, evaluation);
    }
    return std::nullopt;
  }
  if (!key.is(Type::kString)) return std::nullopt;
  evaluation.Charge(1 + key.text().size() / 16);
  if (map.storage() == Value::Storage::kJson) return FindInJson(map, key.text(), evaluation, nulls);
  const Shape::Member* field = map.shape()->FindField(key.text());
  if (field == nullptr) return std::nullopt;
  evaluation.NoteRead(nullptr);
  const auto index = static_cast<size_t>(field - map.shape()->fields.data());
  return Witnessed(map, key.text(), map.content<Record>().MemberAt(index), evaluation);
}

std::span<const Entry> EntriesOf(const Value& map, Evaluation& evaluation) {
  if (map.storage() == Value::Storage::kJson) return EntriesOfJson(map, evaluation);
  const std::span<const Entry> entries =
      map.storage() == Value::Storage::kValues ? map.elements<Entry>() : EntriesOfRecord(map, evaluation);
  if (!evaluation.has_witness()) return entries;
  for (const Entry& entry : entries) evaluation.TellWitness(map, KeyText(entry.key), &entry.value);
  return entries;
}

void ReadWhole(const Value& value, Evaluation& evaluation) {
  const Evaluation::Descent descent(evaluation);
  if (value.is(Type::kList)) {
    for (const Value& item : ItemsOf(value, evaluation)) ReadWhole(item, evaluation);
  } else if (value.is(Type::kMap)) {
    for (const Entry& entry : EntriesOf(value, evaluation)) ReadWhole(entry.value, evaluation);
  }
}

}  // namespace jobgate::cel
