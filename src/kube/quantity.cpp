#include "kube/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/numbers.h"
#include "base/text.h"

namespace jobgate {
namespace {

__extension__ using Wide = __int128;

constexpr Wide kNanosPerUnit = 1'000'000'000;
constexpr Wide kMostNanos = Wide{10} * 1'000'000'000'000'000'000 * 1'000'000'000'000'000'000;
constexpr std::array<std::string_view, 6> kBinarySuffixes = {"Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
constexpr std::array<std::string_view, 10> kDecimalSuffixes = {"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};

// What a suffix multiplies by, to give nano-units.
struct Scale {
  int64_t power_of_ten = 9;
  int power_of_two = 0;
};

std::optional<Scale> ParseSuffix(std::string_view suffix) {
  if (suffix.empty()) return Scale();
  for (size_t i = 0; i < kDecimalSuffixes.size() && suffix.size() == 1; ++i) {
    if (kDecimalSuffixes[i].starts_with(suffix[0])) return Scale{.power_of_ten = 3 * static_cast<int64_t>(i)};
  }
  for (size_t i = 0; i < kBinarySuffixes.size() && suffix.size() == 2 && suffix[1] == 'i'; ++i) {
    if (suffix[0] == kBinarySuffixes[i][0]) return Scale{.power_of_two = 10 * static_cast<int>(i + 1)};
  }
  if (suffix[0] != 'e' && suffix[0] != 'E') return std::nullopt;
  suffix.remove_prefix(suffix.size() > 2 && suffix[1] == '+' && suffix[2] != '-' ? 2 : 1);
  const std::optional<int32_t> exponent = ParseWholly<int32_t>(suffix);
  if (!exponent) return std::nullopt;
  return Scale{.power_of_ten = int64_t{*exponent} + 9};
}

Wide DivideUp(Wide value, Wide divisor) { return value / divisor + (value % divisor > 0 ? 1 : 0); }

Wide ToNanos(std::string_view number, Scale scale) {
  // Digits past those that fit can only round the result up.
  const Wide room = kMostNanos / 10 >> scale.power_of_two;
  Wide value = 0;
  bool in_fraction = false;
  bool inexact = false;
  for (const char c : number) {
    if (c == '.') {
      in_fraction = true;
    } else if (value < room) {
      value = value * 10 + (c - '0');
      scale.power_of_ten -= in_fraction ? 1 : 0;
    } else {
      inexact = inexact || c != '0';
      scale.power_of_ten += in_fraction ? 0 : 1;
    }
  }
  value = (value + (inexact ? 1 : 0)) << scale.power_of_two;
  for (; scale.power_of_ten >= 9 && value != 0 && value < kMostNanos / kNanosPerUnit; scale.power_of_ten -= 9)
    value *= kNanosPerUnit;
  for (; scale.power_of_ten > 0 && value != 0 && value < kMostNanos; --scale.power_of_ten) value *= 10;
  for (; scale.power_of_ten < 0 && value > 1; ++scale.power_of_ten) value = DivideUp(value, 10);
  return value;
}

int64_t ClampToInt64(Wide value) {
  using Limits = std::numeric_limits<int64_t>;
  return static_cast<int64_t>(std::clamp<Wide>(value, Limits::min(), Limits::max()));
}

}  // namespace

Quantity::Quantity(int64_t units) : nanos_(units * kNanosPerUnit) {}

Quantity Quantity::FromNanos(Nanos nanos, bool binary) {
  Quantity quantity;
  quantity.nanos_ = std::clamp(nanos, -kMostNanos, kMostNanos);
  quantity.binary_ = binary;
  return quantity;
}

std::optional<Quantity> Quantity::Parse(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const auto in_number = [](char c) { return IsDigit(c) || c == '.'; };
  const std::string_view number = text.substr(0, std::ranges::find_if_not(text, in_number) - text.begin());
  if (number.empty() || number == "." || std::ranges::count(number, '.') > 1) return std::nullopt;
  const std::optional<Scale> scale = ParseSuffix(text.substr(number.size()));
  if (!scale) return std::nullopt;
  const Wide nanos = ToNanos(number, *scale);
  return FromNanos(negative ? -nanos : nanos, scale->power_of_two > 0);
}

std::optional<Quantity> Quantity::Read(const Field& value) {
  if (value.is_string()) {
    // Kubernetes's decoder takes spaces around it, but no other white space.
    std::string_view text = value.text();
    while (text.starts_with(' ')) text.remove_prefix(1);
    while (text.ends_with(' ')) text.remove_suffix(1);
    return Parse(text);
  }
  if (const std::optional<int64_t> whole = value.integer()) return Quantity(*whole);
  return value.is_number() ? Parse(value.Dump()) : std::nullopt;
}

Quantity Quantity::operator+(const Quantity& other) const {
  return FromNanos(nanos_ + other.nanos_, binary_ || other.binary_);
}

Quantity Quantity::operator*(int64_t factor) const {
  const Wide size = nanos_ < 0 ? -nanos_ : nanos_;
  const Wide times = factor < 0 ? -Wide{factor} : Wide{factor};
  const Wide product = times != 0 && size > kMostNanos / times ? kMostNanos : size * times;
  return FromNanos((nanos_ < 0) == (factor < 0) ? product : -product, binary_);
}

bool Quantity::is_whole() const { return nanos_ % kNanosPerUnit == 0; }

bool Quantity::IsMultipleOf(const Quantity& unit) const { return unit.nanos_ != 0 && nanos_ % unit.nanos_ == 0; }

int64_t Quantity::units() const { return ClampToInt64(DivideUp(nanos_, kNanosPerUnit)); }

int64_t Quantity::millis() const { return ClampToInt64(DivideUp(nanos_, kNanosPerUnit / 1000)); }

double Quantity::approximate() const { return static_cast<double>(nanos_) / static_cast<double>(kNanosPerUnit); }

std::string Quantity::str() const {
  if (nanos_ == 0) return "0";
  if (binary_ && IsMultipleOf(Quantity(1024))) {
    Wide value = nanos_ / kNanosPerUnit / 1024;
    size_t suffix = 0;
    for (; value % 1024 == 0 && suffix + 1 < kBinarySuffixes.size(); ++suffix) value /= 1024;
    return fmt::format("{}{}", value, kBinarySuffixes[suffix]);
  }
  // A count such as 2000 CPUs reads better than 2k.
  if (is_whole() && *this < Quantity(1'000'000)) return fmt::format("{}", nanos_ / kNanosPerUnit);
  Wide value = nanos_;
  size_t suffix = 0;
  for (; value % 1000 == 0 && suffix + 1 < kDecimalSuffixes.size(); ++suffix) value /= 1000;
  return fmt::format("{}{}", value, kDecimalSuffixes[suffix]);
}

int64_t SaturatingAdd(int64_t left, int64_t right) { return ClampToInt64(Wide{left} + right); }

int64_t SaturatingMultiply(int64_t left, int64_t right) { return ClampToInt64(Wide{left} * right); }

}  // namespace jobgate
