#pragma once

#include <string_view>

#include "base/json.h"
#include "document/yaml/reader.h"

namespace jobgate {

// What an unquoted YAML scalar means. The result may be infinite or not a number, which JSON cannot hold.
Json ResolveScalar(std::string_view text, Dialect dialect);

}  // namespace jobgate
