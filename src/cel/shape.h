#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cel/value.h"

namespace jobgate::cel {

// What is known of a value before it is seen. The compiler checks field names and types by it. It also says how JSON
// is read: where the only type is a quantity, a timestamp, a duration, bytes or a double, the JSON is converted to one.
// A null pointer to a Shape means that nothing is known. Shapes must outlive the expressions and values that use them.
struct Shape {
  struct Member {
    std::string name;
    const Shape* shape = nullptr;
    std::string key;                 // In JSON, if it differs from the name.
    const Cell* fallback = nullptr;  // Read in place of an absent value.
  };

  Types types = kAnyType;
  // If set, the map has no keys but `fields`, and errors call it by this name.
  std::string name;
  std::vector<Member> fields;
  const Shape* element = nullptr;  // Of a list's items, or of a map's values other than `fields`.
  bool unordered = false;          // The list equals any other with the same items.
  // Looks elsewhere for a key that a JSON map lacks; null if it is not there either.
  const Cell* (*find_elsewhere)(const Cell& map, std::string_view key) = nullptr;

  const Member* FindField(std::string_view field_name) const {
    for (const Member& field : fields) {
      if (field.name == field_name) return &field;
    }
    return nullptr;
  }
};

}  // namespace jobgate::cel
