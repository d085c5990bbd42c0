#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "cel/collections.h"
#include "cel/functions.h"
#include "cel/print.h"
#include "cel/syntax.h"

namespace jobgate::cel {
namespace {

// An index may be any number that is whole.
std::optional<int64_t> AsIndex(const Value& key) {
  if (key.is(Type::kInt)) return key.integer();
  if (key.is(Type::kUint)) return static_cast<int64_t>(std::min<uint64_t>(key.unsigned_integer(), INT64_MAX));
  if (!key.is(Type::kDouble) || std::trunc(key.real()) != key.real() || std::abs(key.real()) > 1e18)
    return std::nullopt;
  return static_cast<int64_t>(key.real());
}

bool Matches(const Overload& overload, std::span<const Value> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if ((overload.parameters[i] & Only(arguments[i].type())) == 0) return false;
  }
  return true;
}

class Evaluator {
 public:
  Evaluator(std::span<const Value> variables, std::span<Value> locals, Evaluation& evaluation)
      : variables_(variables), locals_(locals), evaluation_(evaluation) {}

  Value Run(const Term& term) {
    evaluation_.Charge(1);
    switch (term.operation) {
      case Operation::kConstant:
        return term.constant;
      case Operation::kVariable:
        return variables_[term.slot];
      case Operation::kLocal:
        return locals_[term.slot];
      case Operation::kSelect:
        return Reach(term, Run(term.operands[0]), Value::String(term.name));
      case Operation::kIndex:
        return Index(term);
      case Operation::kHas:
        return Has(term.operands[0]);
      case Operation::kCall:
        return Invoke(term);
      case Operation::kList:
        return MakeList(term);
      case Operation::kMap:
        return MakeMap(term);
      case Operation::kAnd:
      case Operation::kOr:
        return Logic(term);
      case Operation::kConditional:
        return Choose(term);
      case Operation::kOptionalOr:
      case Operation::kOptionalOrValue:
      case Operation::kOptionalMap:
      case Operation::kOptionalFlatMap:
        return OnOptional(term);
      default:
        return Comprehend(term);
    }
  }

 private:
  static std::string TextOf(const Term& term) { return Printable(Shorten(term.source, 80)); }

  Value WrongType(const Term& term, const Value& value, std::string_view wanted) {
    if (value.is_error()) return value;
    return evaluation_.Error("{} is of type {}, not {}", TextOf(term), PlainName(value.type()), wanted);
  }
  Value Typed(const Term& term, Type type) {
    const Value value = Run(term);
    return value.is(type) ? value : WrongType(term, value, PlainName(type));
  }
  Value Condition(const Term& term) { return Typed(term, Type::kBool); }

  Value Choose(const Term& term) {
    const Value condition = Condition(term.operands[0]);
    if (!evaluation_.has_witness())
      return condition.is_error() ? condition : Run(term.operands[condition.is_true() ? 1 : 2]);
    const Value if_true = Run(term.operands[1]);
    const Value if_false = Run(term.operands[2]);
    return condition.is_error() ? condition : condition.is_true() ? if_true : if_false;
  }

  // An error counts only if no operand settles the answer.
  Value Logic(const Term& term) {
    const bool decisive = term.operation == Operation::kOr;
    Value result = Value::Bool(!decisive);
    bool settled = false;
    for (const Term& operand : term.operands) {
      const Value value = Condition(operand);
      settled = settled || (!value.is_error() && value.is_true() == decisive);
      if (settled && !evaluation_.has_witness()) break;
      if (!result.is_error()) result = value;
    }
    return settled ? Value::Bool(decisive) : result;
  }

  Value Index(const Term& term) {
    const Value from = Run(term.operands[0]);
    if (from.is_error()) return from;
    const Value key = Run(term.operands[1]);
    return key.is_error() ? key : Reach(term, from, key);
  }

  // Reads a field, a map's value or a list's item. Through an optional, or with a question mark, the result is an
  // optional.
  Value Reach(const Term& term, Value from, const Value& key) {
    const bool optional = term.optional || from.is(Type::kOptional);
    if (from.is(Type::kOptional)) {
      if (from.held() == nullptr) return from;
      from = *from.held();
    }
    std::optional<Value> found;
    if (from.is(Type::kMap)) {
      found = Find(from, key, evaluation_, !optional);
    } else if (from.is(Type::kList) && term.operation == Operation::kIndex) {
      const std::optional<int64_t> index = AsIndex(key);
      if (!index) return WrongType(term.operands[1], key, "int");
      if (static_cast<size_t>(*index) < ListSize(from)) found = ItemAt(from, static_cast<size_t>(*index), evaluation_);
    } else if (!term.optional || from.is_error()) {
      return WrongType(term.operands[0], from, term.operation == Operation::kIndex ? "list or map" : "map");
    }
    if (found) return optional && !found->is_error() ? evaluation_.Some(*found) : *found;
    return optional ? Value::None() : Absent(term, from, key);
  }

  Value Absent(const Term& term, const Value& from, const Value& key) {
    return evaluation_.Error("{} has no {} {}", TextOf(term.operands[0]), from.is(Type::kMap) ? "key" : "item",
                             Brief(key, evaluation_));
  }

  Value Has(const Term& selection) {
    Value from = Run(selection.operands[0]);
    if (from.is_error()) return from;
    if (from.is(Type::kOptional) && from.held() != nullptr) from = *from.held();
    return Value::Bool(from.is(Type::kMap) && Find(from, Value::String(selection.name), evaluation_));
  }

  Value Invoke(const Term& term) {
    std::array<Value, kMaxArguments> storage;
    const std::span<Value> arguments(storage.data(), term.operands.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      arguments[i] = Run(term.operands[i]);
      if (arguments[i].is_error()) return arguments[i];
    }
    for (const Overload* overload : term.overloads) {
      if (Matches(*overload, arguments)) return overload->function.run({arguments, evaluation_, term.pattern});
    }
    return MismatchError(term.overloads[0]->name, arguments, evaluation_);
  }

  // Evaluates a list's item or a map's value. It returns nothing for an optional entry that is left out.
  std::optional<Value> Element(const Term& term) {
    if (!term.optional_entry) return Run(term);
    const Value value = Typed(term, Type::kOptional);
    if (value.is_error()) return value;
    return value.held() != nullptr ? std::optional(*value.held()) : std::nullopt;
  }

  Value MakeList(const Term& term) {
    const std::span<Value> items = evaluation_.Allocate<Value>(term.operands.size());
    size_t count = 0;
    for (const Term& operand : term.operands) {
      const std::optional<Value> item = Element(operand);
      if (item && item->is_error()) return *item;
      if (item) items[count++] = *item;
    }
    return Value::List(items.first(count));
  }

  // Returns an error if the key cannot join the entries, or else null.
  Value CheckNewKey(std::span<const Entry> entries, const Value& key) {
    if (!key.is(Type::kString) && !key.is(Type::kInt) && !key.is(Type::kUint) && !key.is(Type::kBool)) {
      return key.is_error() ? key : evaluation_.Error("a map's key cannot be of type {}", PlainName(key.type()));
    }
    if (!Find(Value::Map(entries), key, evaluation_)) return {};
    return evaluation_.Error("the map has the key {} twice", Brief(key, evaluation_));
  }

  Value MakeMap(const Term& term) {
    const std::span<Entry> entries = evaluation_.Allocate<Entry>(term.operands.size() / 2);
    size_t count = 0;
    for (size_t i = 0; i < term.operands.size(); i += 2) {
      const Value key = Run(term.operands[i]);
      if (const Value error = CheckNewKey(entries.first(count), key); error.is_error()) return error;
      const std::optional<Value> value = Element(term.operands[i + 1]);
      if (value && value->is_error()) return *value;
      if (value) entries[count++] = {key, *value};
    }
    return Value::Map(entries.first(count));
  }

  Value OnOptional(const Term& term) {
    const Value optional = Typed(term.operands[0], Type::kOptional);
    if (optional.is_error()) return optional;
    const Value* held = optional.held();
    const Term& other = term.operands[1];
    if (term.operation == Operation::kOptionalOr) return held != nullptr ? optional : Typed(other, Type::kOptional);
    if (term.operation == Operation::kOptionalOrValue) return held != nullptr ? *held : Run(other);
    if (held == nullptr) return optional;
    locals_[term.slot] = *held;
    if (term.operation == Operation::kOptionalFlatMap) return Typed(other, Type::kOptional);
    const Value mapped = Run(other);
    return mapped.is_error() ? mapped : evaluation_.Some(mapped);
  }

  // The list or map that a macro ranges over.
  struct Range {
    Value collection;
    std::span<const Entry> entries;  // Of a map.
    size_t size = 0;
  };

  // Sets the macro's variables for one turn.
  void Bind(const Term& term, const Range& range, size_t index) {
    const bool is_list = range.collection.is(Type::kList);
    const Entry entry =
        is_list ? Entry{Value::Int(static_cast<int64_t>(index)), ItemAt(range.collection, index, evaluation_)}
                : range.entries[index];
    locals_[term.slot] = is_list && !term.two_variables ? entry.value : entry.key;
    if (term.two_variables) locals_[term.slot + 1] = entry.value;
  }

  Value Comprehend(const Term& term) {
    Range range{.collection = Run(term.operands[0])};
    if (range.collection.is(Type::kList)) {
      range.size = ListSize(range.collection);
    } else if (range.collection.is(Type::kMap) && term.operation != Operation::kSortBy) {
      range.entries = EntriesOf(range.collection, evaluation_);
      range.size = range.entries.size();
    } else {
      return WrongType(term.operands[0], range.collection,
                       term.operation == Operation::kSortBy ? "list" : "list or map");
    }
    switch (term.operation) {
      case Operation::kAll:
      case Operation::kExists:
        return Quantify(term, range);
      case Operation::kTransformMap:
      case Operation::kTransformMapEntry:
        return CollectMap(term, range);
      default:
        return CollectList(term, range);
    }
  }

  Value Quantify(const Term& term, const Range& range) {
    const bool decisive = term.operation == Operation::kExists;
    Value result = Value::Bool(!decisive);
    bool settled = false;
    for (size_t i = 0; i < range.size && (!settled || evaluation_.has_witness()); ++i) {
      Bind(term, range, i);
      const Value value = Condition(term.operands[1]);
      settled = settled || (!value.is_error() && value.is_true() == decisive);
      if (!result.is_error()) result = value;
    }
    if (settled) return Value::Bool(decisive);
    // No one item is the cause.
    if (range.collection.storage() == Value::Storage::kCells) evaluation_.NoteRead(&range.collection.content<Cell>());
    return result;
  }

  Value CollectList(const Term& term, const Range& range) {
    const bool only_filters = term.operation == Operation::kFilter || term.operation == Operation::kExistsOne;
    const std::span<Value> items = evaluation_.Allocate<Value>(range.size);
    size_t count = 0;
    for (size_t i = 0; i < range.size; ++i) {
      Bind(term, range, i);
      const Value kept = only_filters || term.operands.size() == 3 ? Condition(term.operands[1]) : Value::Bool(true);
      if (kept.is_error()) return kept;
      if (kept.is_false()) continue;
      items[count] = only_filters ? locals_[term.slot] : Run(term.operands.back());
      if (items[count].is_error() && term.operation != Operation::kExistsOne) return items[count];
      ++count;
    }
    if (term.operation == Operation::kExistsOne) return Value::Bool(count == 1);
    if (term.operation == Operation::kSortBy) return SortByKeys(range.collection, items, evaluation_);
    return Value::List(items.first(count));
  }

  Value CollectMap(const Term& term, const Range& range) {
    const bool keeps_keys = term.operation == Operation::kTransformMap;
    std::vector<Entry> entries;
    for (size_t i = 0; i < range.size; ++i) {
      Bind(term, range, i);
      const Value kept = term.operands.size() == 3 ? Condition(term.operands[1]) : Value::Bool(true);
      if (kept.is_error()) return kept;
      if (kept.is_false()) continue;
      const Value value = keeps_keys ? Run(term.operands.back()) : Typed(term.operands.back(), Type::kMap);
      if (value.is_error()) return value;
      if (keeps_keys) {
        evaluation_.ChargeBytes(sizeof(Entry));
        entries.push_back({locals_[term.slot], value});
        continue;
      }
      for (const Entry& entry : EntriesOf(value, evaluation_)) {
        if (const Value error = CheckNewKey(entries, entry.key); error.is_error()) return error;
        entries.push_back(entry);
      }
    }
    const std::span<Entry> copy = evaluation_.Allocate<Entry>(entries.size());
    std::ranges::copy(entries, copy.begin());
    return Value::Map(copy);
  }

  std::span<const Value> variables_;
  std::span<Value> locals_;
  Evaluation& evaluation_;
};

}  // namespace

Value Evaluate(const Term& term, std::span<const Value> variables, std::span<Value> locals, Evaluation& evaluation) {
  const Value result = Evaluator(variables, locals, evaluation).Run(term);
  return result.is_error() ? Value::Text(Type::kError, evaluation.Copy(ErrorText(result))) : result;
}

}  // namespace jobgate::cel
