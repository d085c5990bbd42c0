#include "cel/collections.h"

#include <string>

#include "base/text.h"
#include "cel/compare.h"
#include "cel/parse_values.h"

namespace jobgate::cel {
namespace {

Value FromCellString(std::string_view text, Types types, Evaluation& evaluation) {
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

Value FromCellNumber(const Cell& cell, Types types, Evaluation& evaluation) {
  if (types == Only(Type::kQuantity)) return ParseAmount(DumpJson(cell), evaluation, true);
  if (cell.type() != Cell::Type::kInteger || types == Only(Type::kDouble)) return Value::Double(cell.number());
  return Value::Int(cell.integer());
}

const Shape* ElementShape(const Value& collection) {
  return collection.shape() != nullptr ? collection.shape()->element : nullptr;
}

std::optional<Value> Witnessed(const Value& map, std::string_view key, std::optional<Value> found,
                               Evaluation& evaluation, const Cell* cell = nullptr) {
  evaluation.TellWitness(map, key, found ? &*found : nullptr, cell);
  return found;
}

std::string_view KeyText(const Value& key) { return key.is(Type::kString) ? key.text() : std::string_view(); }

std::optional<Value> FindInCell(const Value& map, std::string_view key, Evaluation& evaluation, bool nulls) {
  const Shape* shape = map.shape();
  const Shape::Member* field = shape != nullptr ? shape->FindField(key) : nullptr;
  if (field != nullptr && !field->key.empty()) key = field->key;
  const Cell* found = map.content<Cell>().Find(key);
  if (found == nullptr && shape != nullptr && shape->find_elsewhere != nullptr) {
    found = shape->find_elsewhere(map.content<Cell>(), key);
  }
  if (found != nullptr) evaluation.NoteRead(found);
  if ((found == nullptr || found->is_null()) && field != nullptr && field->fallback != nullptr) found = field->fallback;
  if (found == nullptr || (found->is_null() && !nulls)) return Witnessed(map, key, std::nullopt, evaluation);
  const Value value = FromCell(*found, field != nullptr ? field->shape : ElementShape(map), evaluation);
  return Witnessed(map, key, value, evaluation, found);
}

std::span<const Entry> EntriesOfCell(const Value& map, Evaluation& evaluation) {
  const std::span<const Cell> members = map.content<Cell>().children();
  const std::span<Entry> entries = evaluation.Allocate<Entry>(members.size());
  size_t count = 0;
  for (const Cell& member : members) {
    if (member.is_null()) continue;
    const std::string_view key = member.key();
    const Shape::Member* field = map.shape() != nullptr ? map.shape()->FindField(key) : nullptr;
    const Value value = FromCell(member, field != nullptr ? field->shape : ElementShape(map), evaluation);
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

Value FromCell(const Cell& cell, const Shape* shape, Evaluation& evaluation) {
  const Types types = shape != nullptr ? shape->types : kAnyType;
  if (cell.is_structured()) return Value::View(cell, shape);
  if (cell.is_string()) return FromCellString(cell.text(), types, evaluation);
  if (cell.is_number()) return FromCellNumber(cell, types, evaluation);
  return cell.is_boolean() ? Value::Bool(cell.integer() != 0) : Value();
}

size_t ListSize(const Value& list) {
  return list.storage() == Value::Storage::kCells ? list.content<Cell>().size() : list.elements<Value>().size();
}

Value ItemAt(const Value& list, size_t index, Evaluation& evaluation) {
  if (list.storage() != Value::Storage::kCells) return list.elements<Value>()[index];
  const Cell& item = list.content<Cell>().children()[index];
  evaluation.NoteRead(&item);
  const Value value = FromCell(item, ElementShape(list), evaluation);
  evaluation.TellWitness(list, {}, &value, &item);
  return value;
}

std::span<const Value> ItemsOf(const Value& list, Evaluation& evaluation) {
  if (list.storage() != Value::Storage::kCells) {
    evaluation.Charge(ListSize(list));
    return list.elements<Value>();
  }
  const std::span<Value> items = evaluation.Allocate<Value>(ListSize(list));
  for (size_t i = 0; i < items.size(); ++i) {
    const Cell& item = list.content<Cell>().children()[i];
    items[i] = FromCell(item, ElementShape(list), evaluation);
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
  if (map.storage() == Value::Storage::kCells) return FindInCell(map, key.text(), evaluation, nulls);
  const Shape::Member* field = map.shape()->FindField(key.text());
  if (field == nullptr) return std::nullopt;
  evaluation.NoteRead(nullptr);
  const auto index = static_cast<size_t>(field - map.shape()->fields.data());
  return Witnessed(map, key.text(), map.content<Record>().MemberAt(index), evaluation);
}

std::span<const Entry> EntriesOf(const Value& map, Evaluation& evaluation) {
  if (map.storage() == Value::Storage::kCells) return EntriesOfCell(map, evaluation);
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
