#pragma once

#include "job/kind/file_format.h"

namespace jobgate::skypilot {

// Files of one task, or of a pipeline or a job group: a header and the tasks that follow it.
const FileFormat& TaskFiles();

}  // namespace jobgate::skypilot
