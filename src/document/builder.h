#pragma once

#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>

#include "document/cell.h"

namespace jobgate {

// Makes the cells of one Document. They are all freed at once, when the builder and the Document are gone.
class DocumentBuilder {
 public:
  // Borrowed text must outlive the Document.
  enum class Text { kCopy, kBorrow };

  // `expected_bytes` only saves allocations.
  explicit DocumentBuilder(Text text = Text::kCopy, size_t expected_bytes = 0)
      : text_(text), expected_bytes_(expected_bytes) {}

  Cell From(const Json& value);
  Cell FromParsed(const simdjson::dom::element& value);
  // Each cell is made anew, since a cell that stood in two places would have two paths.
  Cell From(const Cell& value);

  // Returns a copy that lives as long as the Document, even where text is otherwise borrowed.
  std::string_view Copy(std::string_view text);
  Cell String(std::string_view text);
  // Returns `value` as a member of a map.
  Cell Member(std::string_view key, Cell value);
  // These two copy the span. A map's members may come in any order, and of two equal keys the last wins.
  Cell List(std::span<const Cell> items);
  Cell Map(std::span<const Cell> members);

  // Keeps `other` alive, for a Document that shares its cells.
  void Hold(Document other);
  // The builder can go on, and make another Document that shares cells with this one.
  Document Finish(const Cell& root);

 private:
  friend class Edits;
  struct Storage;

  // Gives a new cell its value in place, since copying one that was only just written makes the processor wait.
  void Fill(Cell& cell, const simdjson::dom::element& value);
  std::pmr::monotonic_buffer_resource& Memory();
  Cell* Allocate(size_t count);
  const char* Keep(std::string_view text);
  static Cell Container(Cell::Type type, const Cell* children, size_t count);
  static Cell SortedMap(Cell* members, size_t count);

  Text text_;
  size_t expected_bytes_;
  std::shared_ptr<Storage> storage_;  // Made on first use, since most Edits change nothing.
};

}  // namespace jobgate
