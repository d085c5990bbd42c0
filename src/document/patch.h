#pragma once

#include <string>

#include "document/cell.h"

namespace jobgate {

// An RFC 6902 patch. It is kept as the text that the API server is sent, since a tree of it would cost more to build
// than the defaults do.
class Patch {
 public:
  Patch() = default;
  // Has the operations that turn `from` into `to`. Unlike Json::diff it takes linear time, and sees an item that was
  // put into or taken out of a list as one operation.
  Patch(const Cell& from, const Cell& to);

  bool empty() const { return text_.empty(); }
  std::string_view text() const { return empty() ? "[]" : std::string_view(text_); }
  Json ToJson() const;
  Json ApplyTo(const Json& object) const { return object.patch(ToJson()); }

 private:
  std::string text_;
};

}  // namespace jobgate
