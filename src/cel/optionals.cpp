#include <vector>

#include "cel/collections.h"
#include "cel/functions.h"

namespace jobgate::cel {
namespace {

bool IsZeroValue(const Value& value, Evaluation& evaluation) {
  switch (value.type()) {
    case Type::kNull:
    case Type::kBool:
    case Type::kInt:
    case Type::kUint:
    case Type::kDuration:
      return value.integer() == 0;
    case Type::kDouble:
      return value.real() == 0;
    case Type::kString:
    case Type::kBytes:
      return value.text().empty();
    case Type::kList:
      return ListSize(value) == 0;
    case Type::kMap:
      return EntriesOf(value, evaluation).empty();
    default:
      return false;
  }
}

Value Unwrap(const Call& call) {
  std::vector<Value> held;
  for (const Value& item : ItemsOf(call[0], call.evaluation)) {
    if (!item.is(Type::kOptional))
      return call.evaluation.Error("an item is of type {}, not optional", PlainName(item.type()));
    if (item.held() != nullptr) held.push_back(*item.held());
  }
  return call.evaluation.List(held);
}

template <bool kLast>
Value EndOfList(const Call& call) {
  const size_t size = ListSize(call[0]);
  return size == 0 ? Value::None() : call.evaluation.Some(ItemAt(call[0], kLast ? size - 1 : 0, call.evaluation));
}

}  // namespace

Library OptionalLibrary() {
  return {
      {"optional/none() optional", [](const Call& /*call*/) { return Value::None(); }},
      {"optional/of(any) optional", [](const Call& call) { return call.evaluation.Some(call[0]); }},
      {"optional/ofNonZeroValue(any) optional",
       [](const Call& call) {
         return IsZeroValue(call[0], call.evaluation) ? Value::None() : call.evaluation.Some(call[0]);
       }},
      {"optional.hasValue() bool", [](const Call& call) { return Value::Bool(call[0].held() != nullptr); }},
      {"optional.value() any",
       [](const Call& call) {
         return call[0].held() != nullptr ? *call[0].held() : call.evaluation.Error("the optional has no value");
       }},
      {"optional/unwrap(list) list", Unwrap},
      {"list.unwrapOpt() list", Unwrap},
      {"list.first() optional", EndOfList<false>},
      {"list.last() optional", EndOfList<true>},
  };
}

}  // namespace jobgate::cel
