// This file has format(), as in "%s has %d".format([name, count]).

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "base/encoding.h"
#include "base/numbers.h"
#include "base/text.h"
#include "cel/collections.h"
#include "cel/compare.h"
#include "cel/functions.h"
#include "cel/print.h"

namespace jobgate::cel {
namespace {

constexpr int kMaxPrecision = 100;

std::string NonFiniteText(double number) { return std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity"; }

// Formats %s. Returns nothing if the value has no text.
std::optional<std::string> PlainText(const Value& value, Evaluation& evaluation) {
  const Evaluation::Descent descent(evaluation);
  std::vector<std::string> parts;
  if (value.is(Type::kList)) {
    for (const Value& item : ItemsOf(value, evaluation)) {
      const std::optional<std::string> text = PlainText(item, evaluation);
      if (!text) return std::nullopt;
      parts.push_back(*text);
    }
  } else if (value.is(Type::kMap)) {
    for (const Entry& entry : EntriesOf(value, evaluation)) {
      const std::optional<std::string> text = PlainText(entry.value, evaluation);
      if (!text) return std::nullopt;
      parts.push_back(ScalarText(entry.key) + ": " + *text);
      evaluation.ChargeBytes(parts.back().size());
    }
    std::ranges::sort(parts);
  } else if (value.is(Type::kOptional) || value.is_error() ||
             (value.is(Type::kBytes) && FindInvalidUtf8(value.text()) != std::string_view::npos)) {
    return std::nullopt;
  } else {
    const bool non_finite = value.is(Type::kDouble) && !std::isfinite(value.real());
    parts.push_back(non_finite ? NonFiniteText(value.real()) : ScalarText(value));
  }
  std::string text = Join(parts, ", ");
  evaluation.Charge(8 + text.size() / 8);
  return value.is(Type::kList) ? "[" + text + "]" : value.is(Type::kMap) ? "{" + text + "}" : text;
}

// Formats %d, %b, %o, %x and %X.
std::optional<std::string> DigitsText(const Value& value, char verb) {
  const std::string format = fmt::format("{{:{}}}", verb);
  if (value.is(Type::kInt) || (value.is(Type::kBool) && verb == 'b')) {
    return fmt::format(fmt::runtime(format), value.integer());
  }
  if (value.is(Type::kUint)) return fmt::format(fmt::runtime(format), value.unsigned_integer());
  if (value.is(Type::kDouble) && verb == 'd' && !std::isfinite(value.real())) return NonFiniteText(value.real());
  if ((verb != 'x' && verb != 'X') || (!value.is(Type::kString) && !value.is(Type::kBytes))) return std::nullopt;
  const std::string_view digits = verb == 'x' ? "0123456789abcdef" : "0123456789ABCDEF";
  std::string text;
  for (const char c : value.text()) {
    text += digits[static_cast<unsigned char>(c) / 16];
    text += digits[static_cast<unsigned char>(c) % 16];
  }
  return text;
}

// Formats %f and %e.
std::optional<std::string> DecimalText(const Value& value, char verb, int precision) {
  if (!IsNumber(value)) return std::nullopt;
  const double number = AsReal(value);
  if (!std::isfinite(number)) return NonFiniteText(number);
  return verb == 'f' ? fmt::format("{:.{}f}", number, precision) : fmt::format("{:.{}e}", number, precision);
}

Value FormatString(const Call& call) {
  Evaluation& evaluation = call.evaluation;
  std::string_view rest = call[0].text();
  evaluation.ChargeBytes(rest.size());
  std::string result;
  size_t used = 0;
  for (size_t at = rest.find('%'); at != std::string_view::npos; at = rest.find('%')) {
    result += rest.substr(0, at);
    rest.remove_prefix(at + 1);
    if (rest.starts_with('%')) {
      result += '%';
      rest.remove_prefix(1);
      continue;
    }
    const size_t verb_at = rest.starts_with('.') ? rest.find_first_not_of("0123456789", 1) : 0;
    const std::optional<int> precision = verb_at == 0 ? 6 : ParseWholly<int>(rest.substr(1, verb_at - 1));
    if (verb_at >= rest.size() || !precision || *precision > kMaxPrecision ||
        std::string_view("sdfeboxX").find(rest[verb_at]) == std::string_view::npos) {
      return evaluation.Error("format() takes %s, %d, %f, %.2f, %e, %b, %o, %x, %X and %%");
    }
    if (used == ListSize(call[1])) return evaluation.Error("format() has too few arguments");
    const char verb = rest[verb_at];
    const Value value = ItemAt(call[1], used++, evaluation);
    const std::optional<std::string> text = verb == 's'                  ? PlainText(value, evaluation)
                                            : verb == 'f' || verb == 'e' ? DecimalText(value, verb, *precision)
                                                                         : DigitsText(value, verb);
    if (!text) return evaluation.Error("%{} does not apply to {}", verb, PlainName(value.type()));
    // Each digit of a decimal takes arithmetic on long numbers.
    evaluation.Charge(10 + (verb == 'f' || verb == 'e' ? text->size() : text->size() / 4));
    result += *text;
    rest.remove_prefix(verb_at + 1);
  }
  return evaluation.String(result.append(rest));
}

}  // namespace

Library FormatLibrary() { return {{"string.format(list) string", FormatString}}; }

}  // namespace jobgate::cel
