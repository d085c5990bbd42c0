#pragma once

#include <optional>
#include <string_view>

#include "validate/findings.h"

namespace jobgate {

// For an object of no known kind: the error, if it was plainly meant to be one. Another project's kind is not.
std::optional<Finding> FindNearMiss(const Node& object);

// For text that does not parse: whether it names one of our kinds and its API group.
bool MentionsKnownKind(std::string_view written);

}  // namespace jobgate
