#pragma once

#include <string>
#include <utility>
#include <vector>

#include "document/path.h"

namespace jobgate {

// A stretch of one line. Lines and columns count characters from 1; line 0 means unknown.
struct Position {
  int line = 0;
  int column = 0;
  int width = 1;
};

// Where each value of a document was written.
struct SourceMap {
  struct Member;  // Clang 14 cannot make a std::pair of the type that holds it.

  Position key;       // Unknown for a list item and for the root.
  Position value;     // For a list or a map, its first character.
  std::string plain;  // An unquoted scalar as written: "3.10".
  bool is_scalar = false;
  std::vector<SourceMap> items;
  std::vector<Member> members;  // Sorted by key.

  // Null if nothing was written at `path`.
  const SourceMap* Find(const Path& path) const;
  // The key or list item at `path`, or else the nearest one above it.
  Position Locate(const Path& path) const;
};

struct SourceMap::Member {
  std::string name;
  SourceMap source;
};

}  // namespace jobgate
