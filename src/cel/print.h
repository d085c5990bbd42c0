#pragma once

#include <string>

#include "cel/compare.h"
#include "cel/value.h"

namespace jobgate::cel {

// What string() gives. Not for a list, a map or an optional.
std::string ScalarText(const Value& value);

// The value as CEL would write it: ["a", quantity("1Gi")]. Ends in "..." if it is very long.
std::string Print(const Value& value);

// For an error message: a short scalar, or else the name of its type. It charges for masking a string's credentials.
std::string Brief(const Value& value, Evaluation& evaluation);

std::string AddressText(const IpAddress& address);

}  // namespace jobgate::cel
