#pragma once

#include "document/yaml/reader.h"

namespace jobgate {

// Fills in `document` from its `text`, which is one YAML document that starts on line `first_line` of its file.
// What aliases add is taken from `alias_budget`.
void ParseYamlDocument(int first_line, const ReadOptions& options, size_t& alias_budget, Document& document);

}  // namespace jobgate
