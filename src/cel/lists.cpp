#include <algorithm>
#include <compare>
#include <numeric>
#include <vector>

#include "cel/collections.h"
#include "cel/compare.h"
#include "cel/functions.h"

namespace jobgate::cel {
namespace {

std::span<const Value> ReceiverItems(const Call& call) { return ItemsOf(call[0], call.evaluation); }

// Returns null if every item is of a type that has an order, or else an error.
Value CheckOrdered(std::span<const Value> items, Evaluation& evaluation) {
  for (const Value& item : items) {
    if (!Compare(item, item, evaluation))
      return evaluation.Error("values of type {} have no order", PlainName(item.type()));
  }
  return {};
}

// Returns false for values that cannot be compared, which Kubernetes passes over in min(), max() and isSorted().
bool Precedes(const Value& left, const Value& right, Evaluation& evaluation) {
  return Compare(left, right, evaluation) == std::partial_ordering::less;
}

Value IsSorted(const Call& call) {
  const std::span<const Value> items = ReceiverItems(call);
  if (const Value error = CheckOrdered(items, call.evaluation); error.is_error()) return error;
  for (size_t i = 1; i < items.size(); ++i) {
    if (Precedes(items[i], items[i - 1], call.evaluation)) return Value::Bool(false);
  }
  return Value::Bool(true);
}

template <bool kLargest>
Value Extreme(const Call& call) {
  const std::span<const Value> items = ReceiverItems(call);
  if (items.empty()) return call.evaluation.Error("an empty list has no {}", kLargest ? "max" : "min");
  if (const Value error = CheckOrdered(items, call.evaluation); error.is_error()) return error;
  Value best = items[0];
  for (const Value& item : items) {
    if (kLargest ? Precedes(best, item, call.evaluation) : Precedes(item, best, call.evaluation)) best = item;
  }
  return best;
}

Value Sum(const Call& call) {
  const std::span<const Value> items = ReceiverItems(call);
  Value total = Value::Int(0);
  for (size_t i = 0; i < items.size() && !total.is_error(); ++i) {
    if (items[i].type() != items[0].type() || (Only(items[i].type()) & (kNumberTypes | Only(Type::kDuration))) == 0) {
      return call.evaluation.Error("sum() takes numbers or durations of one type, but met {}",
                                   PlainName(items[i].type()));
    }
    total = i == 0 ? items[0] : Add(total, items[i], call.evaluation);
  }
  return total;
}

template <bool kLast>
Value IndexInList(const Call& call) {
  const size_t size = ListSize(call[0]);
  for (size_t step = 0; step < size; ++step) {
    const size_t i = kLast ? size - 1 - step : step;
    if (Equal(ItemAt(call[0], i, call.evaluation), call[1], call.evaluation))
      return Value::Int(static_cast<int64_t>(i));
  }
  return Value::Int(-1);
}

Value Slice(const Call& call) {
  const auto start = static_cast<size_t>(call[1].integer());
  const auto end = static_cast<size_t>(call[2].integer());
  if (start > end || end > ListSize(call[0])) {
    return call.evaluation.Error("slice({}, {}) is outside the list", call[1].integer(), call[2].integer());
  }
  return Value::List(ReceiverItems(call).subspan(start, end - start));
}

void FlattenInto(const Value& list, int64_t depth, Evaluation& evaluation, std::vector<Value>& flat) {
  const Evaluation::Descent descent(evaluation);
  for (const Value& item : ItemsOf(list, evaluation)) {
    if (depth > 0 && item.is(Type::kList)) {
      FlattenInto(item, depth - 1, evaluation, flat);
    } else {
      evaluation.Charge(2);
      flat.push_back(item);
    }
  }
}

Value Flatten(const Call& call) {
  const int64_t depth = call.size() == 2 ? call[1].integer() : 1;
  if (depth < 0) return call.evaluation.Error("the depth of flatten() cannot be negative");
  std::vector<Value> flat;
  FlattenInto(call[0], depth, call.evaluation, flat);
  return call.evaluation.List(flat);
}

Value Distinct(const Call& call) {
  std::vector<Value> kept;
  for (const Value& item : ReceiverItems(call)) {
    if (!HasEqual(kept, item, call.evaluation)) kept.push_back(item);
  }
  return call.evaluation.List(kept);
}

Value Reverse(const Call& call) {
  const std::span<Value> items = call.evaluation.Allocate<Value>(ListSize(call[0]));
  std::ranges::reverse_copy(ReceiverItems(call), items.begin());
  return Value::List(items);
}

Value CountUp(const Call& call) {
  const std::span<Value> items =
      call.evaluation.Allocate<Value>(static_cast<size_t>(std::max<int64_t>(call[0].integer(), 0)));
  for (size_t i = 0; i < items.size(); ++i) items[i] = Value::Int(static_cast<int64_t>(i));
  return Value::List(items);
}

bool HasAll(const Value& list, const Value& wanted, Evaluation& evaluation) {
  const std::span<const Value> items = ItemsOf(list, evaluation);
  return std::ranges::all_of(ItemsOf(wanted, evaluation),
                             [&](const Value& item) { return HasEqual(items, item, evaluation); });
}

Value Intersects(const Call& call) {
  const std::span<const Value> items = ReceiverItems(call);
  return Value::Bool(std::ranges::any_of(ItemsOf(call[1], call.evaluation),
                                         [&](const Value& item) { return HasEqual(items, item, call.evaluation); }));
}

}  // namespace

Value SortByKeys(const Value& list, std::span<const Value> keys, Evaluation& evaluation) {
  if (const Value error = CheckOrdered(keys, evaluation); error.is_error()) return error;
  for (const Value& key : keys) {
    if (key.type() != keys[0].type() || !Equal(key, key, evaluation)) {
      return evaluation.Error("only values of one type can be sorted, and not NaN");
    }
  }
  std::vector<size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](size_t left, size_t right) {
    return Precedes(keys[left], keys[right], evaluation) ||
           (left < right && Equal(keys[left], keys[right], evaluation));
  });
  const std::span<Value> items = evaluation.Allocate<Value>(keys.size());
  for (size_t i = 0; i < items.size(); ++i) items[i] = ItemAt(list, order[i], evaluation);
  return Value::List(items);
}

Library ListLibrary() {
  return {
      {"list.isSorted() bool", IsSorted},
      {"list.min() any", Extreme<false>},
      {"list.max() any", Extreme<true>},
      {"list.sum() number|duration", Sum},
      {"list.indexOf(any) int", IndexInList<false>},
      {"list.lastIndexOf(any) int", IndexInList<true>},
      {"list.slice(int, int) list", Slice},
      {"list.flatten() list", Flatten},
      {"list.flatten(int) list", Flatten},
      {"list.distinct() list", Distinct},
      {"list.reverse() list", Reverse},
      {"list.sort() list", [](const Call& call) { return SortByKeys(call[0], ReceiverItems(call), call.evaluation); }},
      {"lists/range(int) list", CountUp},
      {"sets/contains(list, list) bool",
       [](const Call& call) { return Value::Bool(HasAll(call[0], call[1], call.evaluation)); }},
      {"sets/equivalent(list, list) bool",
       [](const Call& call) {
         return Value::Bool(HasAll(call[0], call[1], call.evaluation) && HasAll(call[1], call[0], call.evaluation));
       }},
      {"sets/intersects(list, list) bool", Intersects},
  };
}

}  // namespace jobgate::cel
