#pragma once

#include <fmt/format.h>

#include <string>

#include "cel/compare.h"
#include "cel/value.h"

namespace jobgate::cel {

// Returns what string() gives. It does not take a list, a map or an optional.
std::string ScalarText(const Value& value);

// Writes the value as CEL would: ["a", quantity("1Gi")]. The text ends in "..." if it is very long.
std::string Print(const Value& value);

// An argument of Evaluation::Error that reads as a short scalar, or else as the name of its type.
struct BriefValue {
  std::string str() const;
  Value value;
};
// It charges for masking a string's credentials, as if the error were sure to be reported.
BriefValue Brief(const Value& value, Evaluation& evaluation);

std::string AddressText(const IpAddress& address);

}  // namespace jobgate::cel

template <>
struct fmt::formatter<jobgate::cel::BriefValue> : formatter<string_view> {
  auto format(const jobgate::cel::BriefValue& brief, format_context& context) const {
    return formatter<string_view>::format(brief.str(), context);
  }
};
