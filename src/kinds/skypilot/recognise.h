#pragma once

#include "base/json.h"

// Task files have no marker and no usual name. In doubt a document is not a task: a false refusal is the worse mistake.
namespace jobgate::skypilot {

// Whether `document` is a task, going by itself alone.
bool IsTask(const Json& document);

// For text that does not parse: whether its unindented keys are a task's.
bool ResemblesTask(std::string_view text);

// Whether it could be one, in a file where another document is.
bool MayBeTask(const Json& document);

// Whether it is the header of a pipeline or a job group, if it comes first in a file of tasks.
bool IsHeader(const Json& document);

}  // namespace jobgate::skypilot
