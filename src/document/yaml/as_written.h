#pragma once

#include <string>

#include "document/yaml/reader.h"
#include "document/yaml/source.h"

namespace jobgate {

// Rules see 3e-4 as 0.0003, and `yes` as true. This puts the author's own spelling of the scalar at `source` back into
// a `message` that shows it once, and returns whether it did.
bool ShowAsWritten(const SourceMap* source, Dialect dialect, std::string& message);

}  // namespace jobgate
