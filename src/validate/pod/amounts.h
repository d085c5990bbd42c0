#pragma once

#include <optional>
#include <string>

#include "kube/quantity.h"

namespace jobgate::pod {

// A request or limit as the API server stores it: rounded up to a thousandth, and at most 8Ei if binary.
std::optional<Quantity> ReadRoundedAmount(const Field& field);

// For a count of bytes such as "512m", the "512Mi" that was meant. Else empty.
std::string MeantForMillibytes(const Field& field);

}  // namespace jobgate::pod
