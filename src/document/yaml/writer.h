#pragma once

#include <string>

#include "base/json.h"

namespace jobgate {

// Block-style YAML that reads back as `value` in either dialect.
std::string WriteYaml(const Json& value);

}  // namespace jobgate
