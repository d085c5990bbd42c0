#include "document/yaml/syntax.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "base/numbers.h"
#include "base/text.h"

namespace jobgate {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";

// Reads an integer without its sign: decimal, 0x, 0b, or octal with a leading 0.
std::optional<uint64_t> ParseMagnitude(std::string_view digits, Dialect dialect) {
  if (digits.size() < 2 || digits[0] != '0') return ParseWholly<uint64_t>(digits, 10);
  const bool kubectl = dialect == Dialect::kKubectl;
  const char prefix = digits[1];
  if (prefix == 'x' || (kubectl && prefix == 'X')) return ParseWholly<uint64_t>(digits.substr(2), 16);
  if (prefix == 'b' || (kubectl && prefix == 'B')) return ParseWholly<uint64_t>(digits.substr(2), 2);
  if (kubectl && (prefix == 'o' || prefix == 'O')) return ParseWholly<uint64_t>(digits.substr(2), 8);
  return ParseWholly<uint64_t>(digits, 8);
}

// Reads base 60, as in 22:22, with an optional fraction.
std::optional<Json> ParseSexagesimal(std::string_view digits, bool negative) {
  const bool fractional = digits.find('.') != std::string_view::npos;
  const std::vector<std::string_view> parts = Split(digits, ':');
  if (digits.find_first_not_of("0123456789:.") != std::string_view::npos || (!fractional && digits[0] == '0') ||
      digits.find('.') < digits.rfind(':')) {
    return std::nullopt;
  }
  double total = 0;
  for (const std::string_view& part : parts) {
    const std::optional<double> value = ParseWholly<double>(part);
    const size_t whole_digits = part.substr(0, part.find('.')).size();
    if (!value || (&part != parts.data() && (*value >= 60 || whole_digits < 1 || whole_digits > 2)))
      return std::nullopt;
    total = total * 60 + *value;
  }
  const double value = negative ? -total : total;
  return fractional || total > 1e18 ? Json(value) : Json(static_cast<int64_t>(value));
}

// PyYAML wants a dot, a sign on any exponent, and a digit between a sign and the dot.
bool IsPyYamlFloat(std::string_view digits, bool has_sign) {
  const size_t exponent = digits.find_first_of("eE");
  if (digits.find('.') == std::string_view::npos || (has_sign && digits[0] == '.')) return false;
  return exponent == std::string_view::npos || digits.find_first_of("+-") == exponent + 1;
}

std::optional<Json> ParseNumber(std::string_view text, Dialect dialect) {
  const bool negative = text[0] == '-';
  const bool has_sign = negative || text[0] == '+';
  std::string digits(text.substr(has_sign ? 1 : 0));
  if (Contains({".inf", ".Inf", ".INF"}, digits)) return (negative ? -1 : 1) * std::numeric_limits<double>::infinity();
  if (Contains({".nan", ".NaN", ".NAN"}, text)) return std::numeric_limits<double>::quiet_NaN();
  if (dialect == Dialect::kPyYaml && digits.starts_with('_')) return std::nullopt;
  std::erase(digits, '_');
  if (digits.empty() || (digits[0] != '.' && kDecimalDigits.find(digits[0]) == std::string_view::npos)) {
    return std::nullopt;
  }

  if (const std::optional<uint64_t> magnitude = ParseMagnitude(digits, dialect)) {
    constexpr uint64_t kLargest = std::numeric_limits<int64_t>::max();
    if (*magnitude <= kLargest) return (negative ? -1 : 1) * static_cast<int64_t>(*magnitude);
    if (!negative) return *magnitude;
  }
  if (dialect == Dialect::kPyYaml) {
    if (digits.find(':') != std::string::npos) return ParseSexagesimal(digits, negative);
    const bool huge_integer = digits[0] != '0' && digits.find_first_not_of(kDecimalDigits) == std::string::npos;
    if (!huge_integer && !IsPyYamlFloat(digits, has_sign)) return std::nullopt;
  }
  const std::optional<double> magnitude = ParseWholly<double>(digits);
  if (!magnitude) return std::nullopt;
  const double value = negative ? -*magnitude : *magnitude;
  const bool whole = dialect == Dialect::kKubectl && std::trunc(value) == value && *magnitude < 9e18;
  return whole ? Json(static_cast<int64_t>(value)) : Json(value);
}

}  // namespace

std::optional<Json> ResolveScalar(std::string_view text, Dialect dialect) {
  constexpr size_t kLongestKeyword = 5;
  const auto starts_with_any = [text](std::string_view letters) {
    return std::ranges::find(letters, text[0]) != letters.end();
  };
  if (text.empty()) return Json();
  if (text.size() <= kLongestKeyword && starts_with_any("~nNtTyYoOfF")) {
    if (Contains({"~", "null", "Null", "NULL"}, text)) return Json();
    if (Contains({"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"}, text)) return true;
    if (Contains({"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"}, text)) return false;
    if (dialect == Dialect::kKubectl && Contains({"y", "Y", "n", "N"}, text)) return text == "y" || text == "Y";
  }
  return text[0] <= '9' && starts_with_any("+-.0123456789") ? ParseNumber(text, dialect) : std::nullopt;
}

}  // namespace jobgate
