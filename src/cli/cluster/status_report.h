#pragma once

#include <string>
#include <vector>

#include "diagnose/inventory/status_rows.h"

namespace jobgate {

// Lines of equally many cells, the first of them the heading.
std::string AlignColumns(const std::vector<std::vector<std::string>>& lines);

// Aligned columns, a line for each row.
std::string StatusAsTable(const std::vector<StatusRow>& rows, bool with_namespace, Time now);

// {"jobs": [...]}.
std::string StatusAsJson(const std::vector<StatusRow>& rows, Time now);

}  // namespace jobgate
