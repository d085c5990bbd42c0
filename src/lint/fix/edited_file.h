#pragma once

#include <span>
#include <string>
#include <vector>

#include "lint/fix/splice.h"

namespace jobgate {

// A file's text while it is being fixed in memory.
class EditedFile {
 public:
  explicit EditedFile(std::string bytes);

  const std::string& original_bytes() const { return original_bytes_; }
  // Returns the decoded text, as the linter reads it.
  const std::string& text() const { return text_; }
  // Returns the text in the encoding that it came in.
  std::string Bytes() const { return EncodeTextLike(original_bytes_, text_); }

  void Apply(std::span<const Splice> splices);

  // Returns a unified diff from the original, for `git apply` or `patch -p1`.
  std::string Diff(const std::string& name) const;

 private:
  std::string original_bytes_;
  std::string text_;
  std::vector<bool> is_added_;  // For each line of text_. The others are the original's lines, in order.
};

}  // namespace jobgate
