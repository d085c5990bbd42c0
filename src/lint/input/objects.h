#pragma once

#include <functional>

#include "document/field.h"

namespace jobgate {

// Calls `visit` with the document, or, for a List, with each of its items.
void ForEachObject(const Field& document, const std::function<void(const Field& object)>& visit);

// Null if there is nothing at `path`.
const Json& ValueAt(const Json& root, const Path& path);

}  // namespace jobgate
