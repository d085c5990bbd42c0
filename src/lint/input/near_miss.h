#pragma once

#include <optional>
#include <string_view>

#include "engine/catalog.h"
#include "job/findings.h"

namespace jobgate {

// For an object of no known kind: the error, if it was plainly meant to be one. Another project's kind is not.
std::optional<Finding> FindNearMiss(const Catalog& catalog, const Field& object);

// For text that does not parse: whether it names one of our kinds and its API group.
bool MentionsKnownKind(const Catalog& catalog, std::string_view written);

}  // namespace jobgate
