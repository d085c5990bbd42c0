#pragma once

#include <optional>
#include <string_view>

#include "diagnose/evidence/evidence.h"

namespace jobgate::stuck {

// A Stuck Event's message is Describe() of the cause, and this annotation has its outlook.
inline constexpr char kOutlookAnnotation[] = "jobgate.dev/outlook";

// What the server found, for a caller who may not read the nodes and has got no further than `own`. Nothing if there
// is no Stuck Event, or the job has moved on since. The Event may be forged, so the cause says whose word it is, and
// nothing may be counted or stopped on it.
std::optional<Cause> CauseInStuckEvent(const Evidence& evidence, const Cause& own);

}  // namespace jobgate::stuck
