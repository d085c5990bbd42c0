#pragma once

#include "base/json.h"

namespace jobgate {

// The RFC 6902 operations that turn `from` into `to`. Unlike Json::diff it takes linear time, and sees an item that
// was put into or taken out of a list as one operation.
Json MakePatch(const Json& from, const Json& to);

}  // namespace jobgate
