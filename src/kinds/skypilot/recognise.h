#pragma once

#include <string_view>

#include "document/cell.h"

namespace jobgate::skypilot {

// Task files have no marker and no usual name. In doubt a document is not a task: a false refusal is the worse mistake.

// Whether `document` is a task, going by itself alone.
bool IsTask(const Cell& document);

// Whether the unindented keys of a text that does not parse are a task's.
bool ResemblesTask(std::string_view text);

// Whether it could be one, in a file where another document is.
bool MayBeTask(const Cell& document);

// Whether it is the header of a pipeline or a job group, if it comes first in a file of tasks.
bool IsHeader(const Cell& document);

}  // namespace jobgate::skypilot
