#pragma once

#include <string_view>
#include <vector>

#include "kinds/volcano/job.h"

namespace jobgate::volcano {

// A policy's `event`, and the items of its `events`.
std::vector<Field> EventsOf(const Field& policy);

// The first of a list of policies that reacts to `event`, by name or by "*"; a missing Field if none does.
Field PolicyFor(const Field& policies, std::string_view event);

}  // namespace jobgate::volcano
