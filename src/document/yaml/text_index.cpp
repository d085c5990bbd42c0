#include "document/yaml/text_index.h"

#include <algorithm>

#include "base/text.h"

namespace jobgate {

TextIndex::TextIndex(std::string_view text) : text_(text), line_starts_{0}, characters_before_block_{0} {
  for (size_t at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) {
    line_starts_.push_back(at + 1);
  }
  for (size_t at = 0; at + kBlockBytes <= text.size(); at += kBlockBytes) {
    const size_t in_block = std::ranges::count_if(text.substr(at, kBlockBytes), StartsCharacter);
    characters_before_block_.push_back(characters_before_block_.back() + in_block);
  }
}

size_t TextIndex::OffsetAfter(size_t count) const {
  const auto block = std::ranges::upper_bound(characters_before_block_, count) - 1;
  size_t left = count - *block;
  // A block with as many characters as bytes is ASCII, as nearly all are.
  if (block + 1 != characters_before_block_.end() && block[1] - *block == kBlockBytes)
    return (block - characters_before_block_.begin()) * kBlockBytes + left;
  for (size_t at = (block - characters_before_block_.begin()) * kBlockBytes; at < text_.size(); ++at) {
    if (StartsCharacter(text_[at]) && left-- == 0) return at;
  }
  return text_.size();
}

size_t TextIndex::CharactersBefore(size_t offset) const {
  const size_t block = offset / kBlockBytes;
  return characters_before_block_[block] +
         std::ranges::count_if(text_.substr(block * kBlockBytes, offset % kBlockBytes), StartsCharacter);
}

int TextIndex::LineAt(size_t offset) const {
  return static_cast<int>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
}

std::string_view TextIndex::Line(int number, int skipped) const {
  if (number < 1 || number > line_count()) return {};
  size_t start = line_starts_[number - 1];
  size_t end = number == line_count() ? text_.size() : line_starts_[number] - 1;
  if (end > start && text_[end - 1] == '\r') --end;
  if (skipped > 0) start = std::min(OffsetAfter(CharactersBefore(start) + skipped), end);
  return text_.substr(start, end - start);
}

int TextIndex::ColumnAt(size_t offset) const {
  return static_cast<int>(CharactersBefore(offset) - CharactersBefore(line_starts_[LineAt(offset) - 1])) + 1;
}

}  // namespace jobgate
