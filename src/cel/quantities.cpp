#include <algorithm>
#include <optional>

#include "base/numbers.h"
#include "cel/functions.h"
#include "cel/parse_values.h"
#include "cel/print.h"

namespace jobgate::cel {
namespace {

// Kubernetes keeps a quantity as an integer only if it has few digits, and none after the point once its suffix is
// applied. With a binary suffix it takes no point at all.
bool HasIntegerForm(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of("+-0"), text.size()));
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const std::string_view suffix = text.substr(number.size());
  const size_t point = std::min(number.find('.'), number.size());
  const auto whole = static_cast<int64_t>(std::max<size_t>(point, 1));
  const auto fraction = static_cast<int64_t>(number.size() - std::min(point + 1, number.size()));
  if (suffix.ends_with('i')) {
    return fraction == 0 && whole + 3 * static_cast<int64_t>(std::string_view("KMGTPE").find(suffix[0]) + 1) <= 14;
  }
  int64_t exponent = 0;
  if (suffix.size() == 1) exponent = 3 * (static_cast<int64_t>(std::string_view("num kMGTPE").find(suffix[0])) - 3);
  if (suffix.size() > 1) exponent = ParseWholly<int32_t>(suffix.substr(suffix[1] == '+' ? 2 : 1)).value_or(0);
  return whole + fraction <= 18 && exponent >= fraction;
}

Amount AmountOf(const Value& value) {
  return value.is(Type::kInt) ? Amount{Quantity(value.integer())} : value.content<Amount>();
}

bool IsInteger(const Amount& amount) {
  return amount.integer_form && Quantity(amount.quantity.units()) == amount.quantity;
}

int64_t OrderOf(const Quantity& left, const Quantity& right) { return left < right ? -1 : left > right ? 1 : 0; }

int64_t OrderOfAmounts(const Call& call) { return OrderOf(AmountOf(call[0]).quantity, AmountOf(call[1]).quantity); }

template <int kSign>
Value AddAmounts(const Call& call) {
  const Amount left = AmountOf(call[0]);
  const Amount right = AmountOf(call[1]);
  const bool integer_form = right.quantity == Quantity()  ? left.integer_form
                            : left.quantity == Quantity() ? right.integer_form
                                                          : left.integer_form && right.integer_form;
  return call.evaluation.Keep(Type::kQuantity, Amount{left.quantity + right.quantity * kSign, integer_form});
}

Value AmountAsInteger(const Call& call) {
  const Amount amount = AmountOf(call[0]);
  if (IsInteger(amount)) return Value::Int(amount.quantity.units());
  return call.evaluation.Error("the quantity {} is not written as an integer; use asApproximateFloat()",
                               amount.quantity.str());
}

Value AmountAsDouble(const Call& call) { return Value::Double(AmountOf(call[0]).quantity.approximate()); }

Value SignOf(const Call& call) { return Value::Int(OrderOf(AmountOf(call[0]).quantity, Quantity())); }

}  // namespace

Value ParseAmount(std::string_view text, Evaluation& evaluation, bool by_value) {
  evaluation.Charge(4 + text.size());
  const std::optional<Quantity> quantity = Quantity::Parse(text);
  if (!quantity)
    return evaluation.Error("{} is not a quantity such as 500m or 64Gi", Brief(Value::String(text), evaluation));
  return evaluation.Keep(Type::kQuantity, Amount{*quantity, by_value || HasIntegerForm(text)});
}

Library QuantityLibrary() {
  return {
      {"quantity(string) quantity", [](const Call& call) { return ParseAmount(call[0].text(), call.evaluation); }},
      {"isQuantity(string) bool",
       [](const Call& call) { return Value::Bool(!ParseAmount(call[0].text(), call.evaluation).is_error()); }},
      {"sign(quantity) int", SignOf},
      {"quantity.sign() int", SignOf},
      {"quantity.isInteger() bool", [](const Call& call) { return Value::Bool(IsInteger(AmountOf(call[0]))); }},
      {"quantity.asInteger() int", AmountAsInteger},
      {"quantity.asApproximateFloat() double", AmountAsDouble},
      {"quantity.add(quantity|int) quantity", AddAmounts<1>},
      {"quantity.sub(quantity|int) quantity", AddAmounts<-1>},
      {"quantity.compareTo(quantity) int", [](const Call& call) { return Value::Int(OrderOfAmounts(call)); }},
      {"quantity.isLessThan(quantity) bool", [](const Call& call) { return Value::Bool(OrderOfAmounts(call) < 0); }},
      {"quantity.isGreaterThan(quantity) bool", [](const Call& call) { return Value::Bool(OrderOfAmounts(call) > 0); }},
      // With these, an expression that was written for a resource as text works on a quantity too.
      {"int(quantity) int", AmountAsInteger},
      {"double(quantity) double", AmountAsDouble},
  };
}

}  // namespace jobgate::cel
