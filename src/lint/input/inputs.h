#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace jobgate {

class Catalog;

struct Input {
  std::string path;                  // "-" for standard input.
  bool named = false;                // Given on the command line, not found in a folder.
  bool piped = false;                // It is no file on disk, but what another program printed.
  std::optional<std::string> bytes;  // Read in place of the file. A pipe can be read only once.
  std::string namespace_name;        // For its objects that name none, if not the run's own.

  // Returns the name that reports show.
  std::string name() const { return path == "-" ? "<stdin>" : path; }
  std::string NamespaceOr(const std::string& fallback) const {
    return namespace_name.empty() ? fallback : namespace_name;
  }
  // Returns the decoded text. Throws Failure if it cannot be read, or is piped and empty.
  std::string Read() const;
};

// How many there are of something, and the first.
struct Examples {
  int64_t count = 0;
  std::string first;

  void Add(const std::string& example) {
    if (count++ == 0) first = example;
  }
};

// Files in a folder that are not what kubectl would be given.
struct LeftOut {
  Examples chart_templates;
  std::string first_chart;    // That has a job among its templates.
  Examples patches;           // Those that a kustomization lists, which are parts of objects.
  Examples unread_templates;  // By their names: job.yaml-template, job.yaml.j2.
  std::set<std::string> unread_endings;
};

struct Inputs {
  std::vector<Input> files;
  std::vector<std::string> troubles;  // What could not be listed.
  LeftOut left_out;
};

// Each glob is for a file's or a folder's name, or for its path or the end of it.
struct InputFilter {
  std::vector<std::string> excludes;
  std::vector<std::string> includes;  // Files to read besides YAML and JSON.
  std::string root;                   // If set, a path may also be written from this folder.
};

// Lists each path in turn, and a folder's YAML and JSON files in name order. What is reached twice is listed once, so
// symlink loops end.
Inputs FindInputs(const std::vector<std::string>& paths, const InputFilter& filter = {});

// Moves to `left_out` the files that were not named and are a kustomization's patches to jobs, or a chart's templates
// that do not parse.
void LeaveOutTemplatesAndPatches(const Catalog& catalog, Inputs& inputs);

bool IsKustomization(std::string_view file_name);
// Returns null if the file cannot be read or does not parse.
Json ReadFirstDocument(const std::string& path);

// Returns the path from the root, with no "." or "..", and no slash at its end.
std::string WholePath(const std::string& path);
// Returns the path from `folder`, or "." for the folder itself. It returns nothing if it is not in there.
std::optional<std::string> PathWithin(const std::string& folder, const std::string& path);
// Returns the path from the current folder, unless the whole path is shorter.
std::string ShortPath(const std::string& path);

}  // namespace jobgate
