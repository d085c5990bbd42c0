#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/ip_address.h"
#include "cel/evaluation.h"
#include "cel/value.h"

namespace jobgate::cel {

bool IsNumber(const Value& value);
// `number` is an int, a uint or a double.
double AsReal(const Value& number);

// Numbers compare by value, whatever their types. Other values of different types are unequal.
bool Equal(const Value& left, const Value& right, Evaluation& evaluation);
bool HasEqual(std::span<const Value> items, const Value& wanted, Evaluation& evaluation);

// Returns nothing if `<` does not apply to the two. NaN is unordered.
std::optional<std::partial_ordering> Compare(const Value& left, const Value& right, Evaluation& evaluation);

// The content of a URL. The parts are as written, but for the scheme, which is in lower case.
struct Url {
  std::string_view scheme;
  std::string_view user;
  std::string_view host;  // With the port.
  std::string_view path;
  std::string_view query;
  std::string_view fragment;

  bool operator==(const Url&) const = default;
};

// The content of a semantic version. Build metadata has no bearing on order, and is dropped.
struct Version {
  std::array<uint64_t, 3> numbers{};
  std::string_view prerelease;
};

std::strong_ordering CompareVersions(const Version& left, const Version& right, Evaluation& evaluation);

}  // namespace jobgate::cel
