#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/encoding.h"
#include "base/numbers.h"
#include "base/text.h"
#include "cel/functions.h"
#include "cel/parse_values.h"
#include "cel/print.h"

namespace jobgate::cel {
namespace {

constexpr double kTwoTo63 = 9223372036854775808.0;

Value Unchanged(const Call& call) { return call[0]; }

Value NotConvertible(const Call& call, Type type) {
  return call.evaluation.Error("{} cannot be converted to {}", Brief(call[0], call.evaluation), PlainName(type));
}

std::string_view ChargedText(const Call& call) {
  call.evaluation.Charge(call[0].text().size() / 4);
  return call[0].text();
}

Value ToInt(const Call& call) {
  std::optional<int64_t> result;
  const Value& value = call[0];
  if (value.is(Type::kString)) {
    const std::string_view text = ChargedText(call);
    result = ParseWholly<int64_t>(text.substr(text.starts_with('+') && !text.starts_with("+-") ? 1 : 0));
  } else if (value.is(Type::kDouble)) {
    if (value.real() > -kTwoTo63 && value.real() < kTwoTo63) result = static_cast<int64_t>(value.real());
  } else if (!value.is(Type::kUint) || value.integer() >= 0) {
    result = value.integer();
  }
  return result ? Value::Int(*result) : NotConvertible(call, Type::kInt);
}

Value ToUint(const Call& call) {
  std::optional<uint64_t> result;
  const Value& value = call[0];
  if (value.is(Type::kString)) {
    result = ParseWholly<uint64_t>(ChargedText(call));
  } else if (value.is(Type::kDouble)) {
    if (value.real() >= 0 && value.real() < 2 * kTwoTo63) result = static_cast<uint64_t>(value.real());
  } else if (value.is(Type::kUint) || value.integer() >= 0) {
    result = value.unsigned_integer();
  }
  return result ? Value::Uint(*result) : NotConvertible(call, Type::kUint);
}

Value StringToDouble(const Call& call) {
  const std::string text = Lower(ChargedText(call));
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  const auto has = [&](char c) { return text.find(c) != std::string::npos; };
  // strtod also takes leading spaces, "nan(1)" and hexadecimal without an exponent, which Go does not.
  const bool valid = !text.empty() && end == text.data() + text.size() && text[0] > ' ' && has('x') == has('p') &&
                     (!std::isnan(number) || text == "nan") && (!std::isinf(number) || has('i'));
  return valid ? Value::Double(number) : NotConvertible(call, Type::kDouble);
}

Value StringToBool(const Call& call) {
  if (Contains({"1", "t", "T", "true", "TRUE", "True"}, call[0].text())) return Value::Bool(true);
  if (Contains({"0", "f", "F", "false", "FALSE", "False"}, call[0].text())) return Value::Bool(false);
  return NotConvertible(call, Type::kBool);
}

Value BytesToString(const Call& call) {
  if (FindInvalidUtf8(ChargedText(call)) == std::string_view::npos) return Value::String(call[0].text());
  return call.evaluation.Error("the bytes are not UTF-8");
}

Value ScalarToString(const Call& call) {
  call.evaluation.Charge(10);
  return call.evaluation.String(ScalarText(call[0]));
}

}  // namespace

Value ParseBase64(std::string_view text, Evaluation& evaluation) {
  evaluation.Charge(text.size());
  const std::optional<std::string> bytes = DecodeBase64(text);
  if (!bytes || text.find_first_of("\r\n") != std::string_view::npos) return evaluation.Error("the text is not base64");
  return Value::Text(Type::kBytes, evaluation.Copy(*bytes));
}

Library ConversionLibrary() {
  return {
      {"dyn(any) any", Unchanged},
      {"type(any) type", [](const Call& call) { return Value::Text(Type::kType, FormalName(call[0].type())); }},
      {"int(number|string|timestamp|duration) int", ToInt},
      {"uint(number|string) uint", ToUint},
      {"double(double) double", Unchanged},
      {"double(int) double", [](const Call& call) { return Value::Double(static_cast<double>(call[0].integer())); }},
      {"double(uint) double",
       [](const Call& call) { return Value::Double(static_cast<double>(call[0].unsigned_integer())); }},
      {"double(string) double", StringToDouble},
      {"bool(bool) bool", Unchanged},
      {"bool(string) bool", StringToBool},
      {"string(string) string", Unchanged},
      {"string(bytes) string", BytesToString},
      {"string(number|bool|timestamp|duration|quantity|ip|cidr) string", ScalarToString},
      {"bytes(bytes|string) bytes", [](const Call& call) { return Value::Text(Type::kBytes, call[0].text()); }},
      {"timestamp(timestamp) timestamp", Unchanged},
      {"duration(duration) duration", Unchanged},
      {"quantity(quantity) quantity", Unchanged},
  };
}

}  // namespace jobgate::cel
