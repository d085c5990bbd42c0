#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "document/known_credentials.h"
#include "document/yaml/reader.h"
#include "job/findings.h"

namespace jobgate {

// One document of a file in a kind's own format.
struct FileEntry {
  SourceDocument document;
  std::string_view kind_name;     // Reports call the document by this name.
  bool is_header = false;         // It describes the jobs that follow, and runs nothing.
  std::string_view group_key;     // If a header's jobs all run at once, this key says so.
  std::vector<Finding> findings;  // These faults show only in the file's text.
};

// Tells the linter how to find and read the files of a kind that is no Kubernetes object.
class FileFormat {
 public:
  virtual ~FileFormat() = default;

  virtual Dialect dialect() const = 0;
  // Whether a document, as kubectl would read it, is surely of this kind. It may have a syntax error.
  virtual bool Recognises(const SourceDocument& document) const = 0;
  // Returns this kind's documents, in order, from a text in which one was recognised. They point into `text`.
  virtual std::vector<FileEntry> Read(std::string_view text) const = 0;
  // Returns `job` as it would be launched on the accelerator `candidate`.
  virtual Json WithCandidate(Json job, const std::string& candidate) const = 0;
  // Whether the format itself gives $`name` at this place of `job` a meaning, so that it is no placeholder.
  virtual bool OwnsVariable(const Cell& job, const Path& place, std::string_view name) const = 0;
  // Returns the job's credentials, including the values that the format declares as secrets.
  virtual KnownCredentials CredentialsOf(const Cell& job) const = 0;
};

}  // namespace jobgate
