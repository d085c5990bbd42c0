#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "document/field_edit.h"
#include "document/yaml/reader.h"

namespace jobgate {

struct PlacedEdit {
  Path path;
  FieldEdit edit;
};

// Replaces `length` bytes, which hold no line break, at `offset`.
struct Splice {
  size_t offset = 0;
  size_t length = 0;
  std::string text;
};

// Returns the smallest changes to the text of one document that carry out these edits, in the text's order. The changed
// text has been parsed, and reads as the document with exactly those edits.
//
// An edit is left out if an alias shares its field, if the field is not what the edit expects, or if it touches the
// same place as another. A later call, on the changed text, may then be able to make it.
std::vector<Splice> PlanSplices(std::string_view document, Dialect dialect, std::span<const PlacedEdit> edits);

// `splices` are in the text's order.
std::string ApplySplices(std::string_view text, std::span<const Splice> splices);

}  // namespace jobgate
