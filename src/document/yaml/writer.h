#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

namespace jobgate {

// Writes block-style YAML that reads back as `value` in either dialect.
std::string WriteYaml(const Json& value);

// Returns the YAML document `text`, which ReadDocuments read as `before`, with what `after` adds or replaces. Every
// other scalar keeps its spelling, quoting and tag, so it keeps a meaning that JSON cannot hold: a null key, a date,
// .inf. Comments are lost and aliases are written out. Throws Failure if `text` does not parse.
std::string RewriteYaml(std::string_view text, const Json& before, const Json& after);

}  // namespace jobgate
