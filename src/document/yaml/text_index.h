#pragma once

#include <string_view>
#include <vector>

namespace jobgate {

// Converts between bytes, characters and lines of one text. No answer reads more than a few hundred bytes of it, since
// a List in JSON may be one line of many megabytes with a finding in each item.
class TextIndex {
 public:
  // Borrows `text`.
  explicit TextIndex(std::string_view text);

  // Returns the offset of the character that has `count` others before it, or the text's size if there is none.
  size_t OffsetAfter(size_t count) const;
  size_t CharactersBefore(size_t offset) const;

  // Lines count from 1.
  int line_count() const { return static_cast<int>(line_starts_.size()); }
  int LineAt(size_t offset) const;
  // Returns the line without its ending and its first `skipped` characters. It is empty if there is no such line.
  std::string_view Line(int number, int skipped = 0) const;
  // Returns the offset's column, which counts characters from 1.
  int ColumnAt(size_t offset) const;

 private:
  static constexpr size_t kBlockBytes = 256;

  std::string_view text_;
  std::vector<size_t> line_starts_;
  std::vector<size_t> characters_before_block_;
};

}  // namespace jobgate
