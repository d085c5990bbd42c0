#pragma once

#include <vector>

#include "lint/fix/edited_file.h"
#include "lint/linter.h"

namespace jobgate {

struct FixedFile {
  size_t input = 0;  // Its index in Inputs::files.
  EditedFile file;
  int64_t edits = 0;
};

// Makes, in memory, the edits that the findings in `inputs` carry. One edit can uncover another, as when a misspelt
// key hid what is under it, so it lints again until there is none to make. Returns the files that changed, in order.
std::vector<FixedFile> FixInMemory(Inputs inputs, LintOptions options);

// Throws Failure if it cannot, or if the file has changed since it was read.
void WriteFixedFile(const Input& input, const FixedFile& fixed);

}  // namespace jobgate
