#pragma once

#include <string>
#include <vector>

#include "controller/status_rows.h"

namespace jobgate {

// Aligned columns, a line for each row.
std::string StatusAsTable(const std::vector<StatusRow>& rows, bool with_namespace, Time now);

// {"jobs": [...]}.
std::string StatusAsJson(const std::vector<StatusRow>& rows, Time now);

}  // namespace jobgate
