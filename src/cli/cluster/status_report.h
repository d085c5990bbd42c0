#pragma once

#include <string>
#include <vector>

#include "cli/cluster/screen.h"
#include "diagnose/inventory/status_rows.h"

namespace jobgate {

// Aligns lines of equally many cells. The first line is the heading.
std::string AlignColumns(const std::vector<std::vector<std::string>>& lines);

// Returns the heading's and each row's printable cells: namespace, kind, name, state, reason, GPUs, age and message.
std::vector<std::vector<std::string>> StatusCells(const std::vector<StatusRow>& rows, Time now);

// This is for a pipe: a line for each row, in the order given and of any width.
std::string StatusAsTable(const std::vector<StatusRow>& rows, bool with_namespace, Time now);

// Writes {"jobs": [...]}.
std::string StatusAsJson(const std::vector<StatusRow>& rows, Time now);

// This is for a person: trouble comes first, no line is wider than the screen, and totals end it.
std::string StatusOnScreen(std::vector<StatusRow> rows, bool with_namespace, Time now, const Screen& screen);

}  // namespace jobgate
