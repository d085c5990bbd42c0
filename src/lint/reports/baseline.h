#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "lint/result.h"

namespace jobgate {

// The findings that a repository is known to have. A finding is known by its file, its object and its identity, so
// lines may move and messages may be reworded. One that has a size stays known only while it gets no greater.
// The file holds the identity only as a hash, since a credential must not outlive its removal from the job.
class Baseline {
 public:
  // Throws Failure if the file cannot be read, or is no baseline.
  static Baseline Load(const std::string& path);
  // Does the same, but the file may be missing or empty.
  static Baseline ToRewrite(const std::string& path);

  // Says that this run judged all of a file. What the baseline holds for other files is neither mended nor dropped.
  // Piped input may be one of several releases of a chart, so it covers only the objects that it has.
  void Cover(const std::string& file);
  // Says the same of each of the baseline's files that would be in one of `folders`, and is gone.
  void CoverDeletedFiles(const std::vector<std::string>& folders);

  // Suppresses the findings that are known. Each entry answers for one finding.
  void Apply(Result& result, bool strict);
  // Counts the entries of covered files that no finding has matched.
  int64_t CountMended() const;

  void Record(const Result& result);
  // Replaces the entries of covered files with what was recorded, and returns how many the file then has.
  // Throws Failure.
  int64_t Write() const;

  // Returns hex digits that stand for a finding in a report. They stay the same from one release to the next.
  static std::string Digest(const std::string& file, const Result& result, const LocatedFinding& located);

 private:
  struct Key {
    std::string file;
    std::string object;
    std::string rule;
    std::string policy;
    std::string id;
    std::string piped_namespace;  // Empty unless the object was piped in.

    auto operator<=>(const Key& other) const = default;
  };
  // The sizes of each finding with one key.
  using Entries = std::map<Key, std::multiset<Sizes>>;

  explicit Baseline(std::string path);
  void Read(std::string_view text);
  std::string StoredName(const std::string& file) const;
  // Covers the result's file or object, and returns what all the keys of its findings share.
  Key Visit(const Result& result);
  static Key KeyOf(Key shared, const Result& result, const Identity& identity);
  // Returns false if the run would have missed the finding, as in a file that it did not read or could not parse.
  bool WasLookedFor(const Key& key) const;
  bool TakeEntry(Key key, const Sizes& sizes);
  bool TakeEntryFor(const Key& shared, const Result& result, const LocatedFinding& located);

  std::string path_;
  std::string folder_;
  Entries entries_;  // Less those that a finding has matched.
  std::map<Key, int64_t> grown_;
  Entries recorded_;
  std::set<std::string> covered_;
  std::set<std::string> deleted_;
  std::set<std::tuple<std::string, std::string, std::string>> piped_;  // File, object and namespace.
  std::set<std::string> unparsed_;
};

}  // namespace jobgate
