#include <algorithm>
#include <compare>
#include <cstdint>
#include <limits>

#include "cel/collections.h"
#include "cel/compare.h"
#include "cel/functions.h"
#include "cel/parse_values.h"

namespace jobgate::cel {
namespace {

__extension__ using Int128 = __int128;

constexpr int64_t kNanosPerSecond = 1'000'000'000;

// Takes an int, a uint, a duration or a timestamp. The last two become nanoseconds.
Int128 Widen(const Value& value) {
  if (value.is(Type::kTimestamp)) return Int128{value.time().seconds} * kNanosPerSecond + value.time().nanos;
  return value.is(Type::kUint) ? Int128{value.unsigned_integer()} : Int128{value.integer()};
}

// Returns the number as a value of the same type as `like`, or an error if it does not fit.
Value Narrow(Int128 number, const Value& like, Evaluation& evaluation) {
  if (like.is(Type::kTimestamp)) {
    const auto nanos = static_cast<int32_t>((number % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond);
    return CheckedTime({static_cast<int64_t>((number - nanos) / kNanosPerSecond), nanos, like.time().offset_minutes},
                       evaluation);
  }
  if (like.is(Type::kUint)) {
    if (number >= 0 && number <= std::numeric_limits<uint64_t>::max())
      return Value::Uint(static_cast<uint64_t>(number));
  } else if (number >= std::numeric_limits<int64_t>::min() && number <= std::numeric_limits<int64_t>::max()) {
    const auto narrow = static_cast<int64_t>(number);
    return like.is(Type::kInt) ? Value::Int(narrow) : Value::Duration(narrow);
  }
  return evaluation.Error("the result is out of range for type {}", PlainName(like.type()));
}

Value AddNumbers(const Call& call) { return Add(call[0], call[1], call.evaluation); }

Value Subtract(const Call& call) {
  const Value like = call[1].is(Type::kTimestamp) ? Value::Duration(0) : call[0];
  return Narrow(Widen(call[0]) - Widen(call[1]), like, call.evaluation);
}

Value Multiply(const Call& call) {
  // Two uints can overflow even 128 bits with a sign.
  uint64_t product = 0;
  if (call[0].is(Type::kUint) &&
      __builtin_mul_overflow(call[0].unsigned_integer(), call[1].unsigned_integer(), &product)) {
    return Narrow(-1, call[0], call.evaluation);
  }
  return Narrow(Widen(call[0]) * Widen(call[1]), call[0], call.evaluation);
}

template <bool kRemainder>
Value Divide(const Call& call) {
  if (call[1].integer() == 0) return call.evaluation.Error("division by zero");
  const Value quotient = Narrow(Widen(call[0]) / Widen(call[1]), call[0], call.evaluation);
  if (!kRemainder || quotient.is_error()) return quotient;
  return Narrow(Widen(call[0]) % Widen(call[1]), call[0], call.evaluation);
}

Value Negate(const Call& call) { return Narrow(-Widen(call[0]), call[0], call.evaluation); }

Value JoinTexts(const Call& call) {
  const std::span<char> text = call.evaluation.Allocate<char>(call[0].text().size() + call[1].text().size());
  std::ranges::copy(call[1].text(), std::ranges::copy(call[0].text(), text.begin()).out);
  return Value::Text(call[0].type(), {text.data(), text.size()});
}

Value JoinLists(const Call& call) {
  const std::span<Value> items = call.evaluation.Allocate<Value>(ListSize(call[0]) + ListSize(call[1]));
  const auto middle = std::ranges::copy(ItemsOf(call[0], call.evaluation), items.begin()).out;
  std::ranges::copy(ItemsOf(call[1], call.evaluation), middle);
  return Value::List(items);
}

Value Equals(const Call& call) {
  // Kubernetes' own types refuse to be compared with others.
  if (call[0].type() >= Type::kQuantity && call[0].type() != call[1].type() && !call[1].is(Type::kNull)) {
    return MismatchError("==", call.arguments, call.evaluation);
  }
  return Value::Bool(Equal(call[0], call[1], call.evaluation));
}

Value Ordered(const Call& call, std::string_view name, bool (*holds)(std::partial_ordering)) {
  const std::optional<std::partial_ordering> order = Compare(call[0], call[1], call.evaluation);
  if (!order) return MismatchError(name, call.arguments, call.evaluation);
  if (*order == std::partial_ordering::unordered) return call.evaluation.Error("NaN is neither less nor greater");
  return Value::Bool(holds(*order));
}

Value Less(const Call& call) {
  return Ordered(call, "<", [](std::partial_ordering order) { return std::is_lt(order); });
}
Value AtMost(const Call& call) {
  return Ordered(call, "<=", [](std::partial_ordering order) { return std::is_lteq(order); });
}
Value Greater(const Call& call) {
  return Ordered(call, ">", [](std::partial_ordering order) { return std::is_gt(order); });
}
Value AtLeast(const Call& call) {
  return Ordered(call, ">=", [](std::partial_ordering order) { return std::is_gteq(order); });
}

Value InList(const Call& call) {
  for (size_t i = 0; i < ListSize(call[1]); ++i) {
    if (Equal(call[0], ItemAt(call[1], i, call.evaluation), call.evaluation)) return Value::Bool(true);
  }
  return Value::Bool(false);
}

}  // namespace

Value Add(const Value& left, const Value& right, Evaluation& evaluation) {
  if (left.is(Type::kDouble)) return Value::Double(left.real() + right.real());
  return Narrow(Widen(left) + Widen(right), right.is(Type::kTimestamp) ? right : left, evaluation);
}

Library OperatorLibrary() {
  return {
      {"!(bool) bool", [](const Call& call) { return Value::Bool(call[0].is_false()); }},
      {"==(any, any) bool", Equals},
      {"!=(any, any) bool", [](const Call& call) { return Value::Bool(!Equal(call[0], call[1], call.evaluation)); }},
      {"<(number, number) bool", Less},
      {"<(string|bytes|bool|duration|timestamp, string|bytes|bool|duration|timestamp) bool", Less},
      {"<=(number, number) bool", AtMost},
      {"<=(string|bytes|bool|duration|timestamp, string|bytes|bool|duration|timestamp) bool", AtMost},
      {">(number, number) bool", Greater},
      {">(string|bytes|bool|duration|timestamp, string|bytes|bool|duration|timestamp) bool", Greater},
      {">=(number, number) bool", AtLeast},
      {">=(string|bytes|bool|duration|timestamp, string|bytes|bool|duration|timestamp) bool", AtLeast},
      {"in(any, list) bool", InList},
      {"in(any, map) bool",
       [](const Call& call) { return Value::Bool(Find(call[1], call[0], call.evaluation).has_value()); }},

      {"+(int, int) int", AddNumbers},
      {"+(uint, uint) uint", AddNumbers},
      {"+(double, double) double", AddNumbers},
      {"+(duration, duration) duration", AddNumbers},
      {"+(timestamp, duration) timestamp", AddNumbers},
      {"+(duration, timestamp) timestamp", AddNumbers},
      {"+(string, string) string", JoinTexts},
      {"+(bytes, bytes) bytes", JoinTexts},
      {"+(list, list) list", JoinLists},

      {"-(int) int", Negate},
      {"-(double) double", [](const Call& call) { return Value::Double(-call[0].real()); }},
      {"-(int, int) int", Subtract},
      {"-(uint, uint) uint", Subtract},
      {"-(double, double) double", [](const Call& call) { return Value::Double(call[0].real() - call[1].real()); }},
      {"-(duration, duration) duration", Subtract},
      {"-(timestamp, duration) timestamp", Subtract},
      {"-(timestamp, timestamp) duration", Subtract},

      {"*(int, int) int", Multiply},
      {"*(uint, uint) uint", Multiply},
      {"*(double, double) double", [](const Call& call) { return Value::Double(call[0].real() * call[1].real()); }},
      {"/(int, int) int", Divide<false>},
      {"/(uint, uint) uint", Divide<false>},
      {"/(double, double) double", [](const Call& call) { return Value::Double(call[0].real() / call[1].real()); }},
      {"%(int, int) int", Divide<true>},
      {"%(uint, uint) uint", Divide<true>},
  };
}

}  // namespace jobgate::cel
