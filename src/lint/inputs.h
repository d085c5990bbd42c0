#pragma once

#include <optional>
#include <string>
#include <vector>

namespace jobgate {

struct Input {
  std::string path;                  // "-" for standard input.
  bool named = false;                // Given on the command line, not found in a folder.
  std::optional<std::string> bytes;  // For what can be read only once, such as a pipe.

  // As reports call it.
  std::string name() const { return path == "-" ? "<stdin>" : path; }
  // Decoded. Throws Failure.
  std::string Read() const;
};

struct Inputs {
  std::vector<Input> files;
  std::vector<std::string> troubles;  // What could not be listed.
};

// Each path in turn, a folder's YAML and JSON files in name order. What is reached twice is listed once, so symlink
// loops end. An exclude is a glob for a file's or a folder's name, or for its path or the end of it.
Inputs FindInputs(const std::vector<std::string>& paths, const std::vector<std::string>& excludes = {});

}  // namespace jobgate
