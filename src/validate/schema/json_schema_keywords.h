#pragma once

#include <string>
#include <string_view>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <vector>

#include "base/json.h"

// The keywords of JSON Schema that valijson judges too slowly, or without saying what fails.
namespace jobgate {

using JsonAdapter = valijson::adapters::NlohmannJsonAdapter;
using ValijsonContext = std::vector<std::string>;

// Keywords that are judged here, under these names.
inline constexpr std::string_view kRe2Keyword = "x-re2-pattern";
inline constexpr std::string_view kUniqueKeyword = "x-unique-items";
inline constexpr std::string_view kKeysKeyword = "x-property-names";

// `safe` uses those names. The value of kKeysKeyword is a schema as JSON text.
void CompileSafeSchema(const Json& safe, valijson::Schema& schema);

}  // namespace jobgate
