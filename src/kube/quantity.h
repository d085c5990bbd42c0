#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "document/field.h"

namespace jobgate {

// A Kubernetes resource quantity, exact to the nano-unit, which is where Kubernetes rounds up.
// Arithmetic saturates near 10^28, far above anything that Kubernetes can count, and so never overflows.
class Quantity {
 public:
  Quantity() = default;
  explicit Quantity(int64_t units);

  // "500m", "1.5Gi", "1e3"; nothing if Kubernetes would not parse it.
  static std::optional<Quantity> Parse(std::string_view text);
  // From a string or a number.
  static std::optional<Quantity> Read(const Field& value);

  Quantity operator+(const Quantity& other) const;
  Quantity operator*(int64_t factor) const;
  bool operator==(const Quantity& other) const { return nanos_ == other.nanos_; }
  std::strong_ordering operator<=>(const Quantity& other) const { return nanos_ <=> other.nanos_; }

  bool is_whole() const;
  bool IsMultipleOf(const Quantity& unit) const;
  // Rounded up, and clamped to int64_t.
  int64_t units() const;
  int64_t millis() const;
  double approximate() const;

  // The shortest exact form: "8", "500m", or "128Gi" if a binary suffix was read.
  std::string str() const;

 private:
  __extension__ using Nanos = __int128;
  static Quantity FromNanos(Nanos nanos, bool binary);

  Nanos nanos_ = 0;
  bool binary_ = false;
};

// For counts of pods: these stop at the limits of int64_t.
int64_t SaturatingAdd(int64_t left, int64_t right);
int64_t SaturatingMultiply(int64_t left, int64_t right);

}  // namespace jobgate
