#pragma once

#include <string>
#include <vector>

#include "cli/cluster/screen.h"
#include "diagnose/inventory/status_rows.h"

namespace jobgate {

// The heading and then each row, all printable: namespace, kind, name, state, reason, GPUs, age and message.
std::vector<std::vector<std::string>> StatusCells(const std::vector<StatusRow>& rows, Time now);

// For a person: trouble first, no line wider than the screen, and totals.
std::string StatusOnScreen(std::vector<StatusRow> rows, bool with_namespace, Time now, const Screen& screen);

}  // namespace jobgate
